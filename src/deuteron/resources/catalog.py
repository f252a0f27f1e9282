"""Every resource that is served."""

from collections.abc import Collection

from deuteron.resources import agents, topology, trunks, zones
from deuteron.resources.floating import declaration as floating
from deuteron.resources.logs import declaration as logs
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.endpoint import Endpoint
from deuteron.resources.networks.availability import IP_AVAILABILITIES
from deuteron.resources.networks.declaration import NETWORKS
from deuteron.resources.networks.ranges import SEGMENT_RANGES
from deuteron.resources.networks.segment_api import SEGMENTS
from deuteron.resources.pools.declaration import ADDRESS_SCOPES, SUBNETPOOLS
from deuteron.resources.ports import migration
from deuteron.resources.ports.declaration import PORTS
from deuteron.resources.qos import declaration as qos
from deuteron.resources.qos import types as rule_types
from deuteron.resources.routers import flavors, hosting
from deuteron.resources.routers.declaration import ROUTERS
from deuteron.resources.security_groups.address_groups import ADDRESS_GROUPS
from deuteron.resources.security_groups.declaration import SECURITY_GROUP_RULES, SECURITY_GROUPS
from deuteron.resources.security_groups.statefulness import DEFAULT_STATEFULNESS
from deuteron.resources.security_groups.templates import RULE_TEMPLATES
from deuteron.resources.sharing.declaration import RBAC_POLICIES
from deuteron.resources.subnets.declaration import SUBNETS

CORE = (NETWORKS, SUBNETS, PORTS)
RESOURCES = (
    *CORE,
    SECURITY_GROUPS,
    SECURITY_GROUP_RULES,
    RULE_TEMPLATES,
    ADDRESS_GROUPS,
    SUBNETPOOLS,
    ADDRESS_SCOPES,
    RBAC_POLICIES,
    SEGMENT_RANGES,
    IP_AVAILABILITIES,
    ROUTERS,
    floating.FLOATING_IPS,
    floating.PORT_FORWARDINGS,
    flavors.FLAVORS,
    flavors.SERVICE_PROFILES,
    DEFAULT_STATEFULNESS,
    SEGMENTS,
    trunks.TRUNKS,
    logs.LOGS,
    *qos.RESOURCES,
)
ENDPOINTS = (
    *agents.ENDPOINTS,
    *zones.ENDPOINTS,
    *hosting.ENDPOINTS,
    *flavors.ENDPOINTS,
    *topology.ENDPOINTS,
    *floating.ENDPOINTS,
    *migration.ENDPOINTS,
    *trunks.ENDPOINTS,
    *logs.ENDPOINTS,
    *rule_types.ENDPOINTS,
)


def resources(features: Collection[str]) -> list[Resource]:
    return [r.with_only(features) for r in RESOURCES if r.feature is None or r.feature in features]


def endpoints(features: Collection[str]) -> list[Endpoint]:
    return [e for e in ENDPOINTS if e.feature is None or e.feature in features]
