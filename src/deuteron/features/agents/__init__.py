"""The agents that OVN's Southbound database shows, and those that other features know."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.agents import adopt, api, doctor, observer, policy

FEATURE = Feature(
    extensions=api.EXTENSIONS,
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    loops=[Observer("agents", lambda w: observer.AgentObserver(w.runner, w.south).run)],
    adoption=[Adopter(adopt.translate)],
    diagnostics=doctor.CHECKS,
)
