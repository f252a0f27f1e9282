"""BGP speakers, whose agents announce floating IPs and projects' subnets to their peers."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.features.bgp_speakers import adopt, agent_api, api, explain, hooks, policy, scheduling
from deuteron.features.bgp_speakers.options import BGP_PLUGIN, SpeakerOptions

FEATURE = Feature(
    plugins=[BGP_PLUGIN],
    options=[Options(SpeakerOptions)],
    extensions=api.EXTENSIONS,
    resources=[api.BGP_PEERS, api.BGP_SPEAKERS],
    endpoints=[api.ADVERTISED_ROUTES, *agent_api.ENDPOINTS],
    policy=[policy.RULES],
    hooks=[*scheduling.DRAGENTS.hooks(), *hooks.HOOKS],
    adoption=[Adopter(adopt.translate)],
    diagnostics=explain.DIAGNOSTICS,
)
