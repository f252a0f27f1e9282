"""Site-to-site IPsec VPNs, which an agent runs beside a router."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.feature import Feature
from deuteron.core.worker_loops import Observer
from deuteron.features.vpn import adopt, agent_api, api, explain, hooks, load, observer, ovn, policy
from deuteron.features.vpn.options import VPN_PLUGIN, VpnOptions

FEATURE = Feature(
    plugins=[VPN_PLUGIN],
    options=[Options(VpnOptions)],
    quotas=[Quota(each.name, -1, plugin=VPN_PLUGIN) for each in api.RESOURCES],
    extensions=api.EXTENSIONS,
    resources=api.RESOURCES,
    endpoints=agent_api.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    contributions=[load.SEALED_GATEWAY],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    loops=[Observer("vpn", lambda worker: observer.VpnObserver(worker).run, plugin=VPN_PLUGIN)],
    adoption=[Adopter(adopt.translate)],
    diagnostics=explain.DIAGNOSTICS,
)
