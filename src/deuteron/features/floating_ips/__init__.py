"""Floating IPs: external addresses that a router translates to a port's."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.floating_ips import adopt, api, explain, hooks, load, ovn, policy
from deuteron.features.floating_ips.observer import BalancerObserver
from deuteron.features.floating_ips.options import NatOptions

FEATURE = Feature(
    options=[Options(NatOptions)],
    quotas=[Quota("floatingip", 50)],
    extensions=api.EXTENSIONS,
    resources=[api.FLOATING_IPS],
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=[load.FLOATING_IP_ROWS],
    contributions=[load.PORT_LABEL],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    loops=[Observer("balancers", lambda w: BalancerObserver(w.runner, w.north, w.nb).run)],
    adoption=[Adopter(adopt.translate)],
    diagnostics=explain.DIAGNOSTICS,
)
