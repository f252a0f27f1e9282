"""How each resource is stored, and who can see it."""

from typing import Any

import sqlalchemy as sa

from deuteron.model.keys import KeyKind
from deuteron.resources.machinery.kind import VIEWER, Kind
from deuteron.store import tables as t

SHARED = "access_as_shared"
EXTERNAL = "access_as_external"
EVERYONE = "*"


def granted(object_id: sa.ColumnElement[Any], *actions: str) -> sa.ColumnElement[bool]:
    """The viewer has been given the object in one of these ways."""
    grant = t.grants.alias()
    return sa.exists().where(
        grant.c.object_id == object_id,
        grant.c.action.in_([sa.literal(action) for action in actions]),
        sa.or_(grant.c.target_project == EVERYONE, grant.c.target_project == VIEWER),
    )


def _own(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return table.c.project_id == VIEWER


def _own_or_shared(table: sa.Table) -> sa.ColumnElement[bool]:
    return _own(table) | granted(table.c.id, SHARED)


def _in_own(parent_table: sa.Table, reference: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    parent = parent_table.alias()
    return reference.in_(sa.select(parent.c.id).where(_own(parent)))


NETWORK = Kind(
    "network",
    t.networks,
    ("NetworkNotFound", "Network {id} could not be found."),
    _own(t.networks) | granted(t.networks.c.id, SHARED, EXTERNAL),
    KeyKind.NETWORK,
    first_revision=1,
)
SUBNET = Kind(
    "subnet",
    t.subnets,
    ("SubnetNotFound", "Subnet {id} could not be found."),
    _own(t.subnets) | granted(t.subnets.c.network_id, SHARED, EXTERNAL),
    KeyKind.SUBNET,
)
PORT = Kind(
    "port",
    t.ports,
    ("PortNotFound", "Port {id} could not be found."),
    _own(t.ports) | _in_own(t.networks, t.ports.c.network_id),
    KeyKind.PORT,
    first_revision=1,
    usable=_own(t.ports),
)
SECURITY_GROUP = Kind(
    "security_group",
    t.security_groups,
    ("SecurityGroupNotFound", "Security group {id} does not exist"),
    _own_or_shared(t.security_groups),
    KeyKind.SECURITY_GROUP,
    first_revision=1,
)
SECURITY_GROUP_RULE = Kind(
    "security_group_rule",
    t.security_group_rules,
    ("SecurityGroupRuleNotFound", "Security group rule {id} does not exist"),
    _own(t.security_group_rules)
    | _in_own(t.security_groups, t.security_group_rules.c.security_group_id)
    | granted(t.security_group_rules.c.security_group_id, SHARED),
    KeyKind.SECURITY_GROUP_RULE,
)
RULE_TEMPLATE = Kind(
    "default_security_group_rule",
    t.rule_templates,
    ("DefaultSecurityGroupRuleNotFound", "Default Security Group rule {id} does not exist"),
    sa.true(),
)
ADDRESS_GROUP = Kind(
    "address_group",
    t.address_groups,
    ("AddressGroupNotFound", "Address group {id} could not be found."),
    _own_or_shared(t.address_groups),
    KeyKind.ADDRESS_GROUP,
)
ADDRESS_SCOPE = Kind(
    "address_scope",
    t.address_scopes,
    ("AddressScopeNotFound", "Address scope {id} could not be found."),
    _own_or_shared(t.address_scopes),
)
SUBNETPOOL = Kind(
    "subnetpool",
    t.subnetpools,
    ("SubnetPoolNotFound", "Subnet pool {id} could not be found."),
    _own_or_shared(t.subnetpools),
)
GRANT = Kind(
    "rbac_policy",
    t.grants,
    ("RbacPolicyNotFound", "RBAC policy of type unknown with ID {id} not found"),
    _own(t.grants),
)
SEGMENT_RANGE = Kind(
    "network_segment_range",
    t.segment_ranges,
    ("NetworkSegmentRangeNotFound", "Network Segment Range {id} could not be found."),
    _own(t.segment_ranges) | t.segment_ranges.c.shared,
)
IP_AVAILABILITY = Kind("network_ip_availability", t.networks, NETWORK.missing, NETWORK.visible)
ROUTER = Kind(
    "router",
    t.routers,
    ("RouterNotFound", "Router {id} could not be found"),
    _own(t.routers),
    KeyKind.ROUTER,
    first_revision=1,
)
FLOATING_IP = Kind(
    "floatingip",
    t.floatingips,
    ("FloatingIPNotFound", "Floating IP {id} could not be found"),
    _own(t.floatingips),
    KeyKind.FLOATING_IP,
)
FORWARDING = Kind(
    "port_forwarding",
    t.port_forwardings,
    ("PortForwardingNotFound", "Port Forwarding {id} could not be found."),
    _in_own(t.floatingips, t.port_forwardings.c.floatingip_id),
)
FLAVOR = Kind("flavor", t.flavors, ("FlavorNotFound", "Flavor {id} could not be found."), sa.true())
SERVICE_PROFILE = Kind(
    "service_profile",
    t.service_profiles,
    ("ServiceProfileNotFound", "Service Profile {id} could not be found."),
    sa.true(),
)
QOS_POLICY = Kind(
    "qos_policy",
    t.qos_policies,
    ("QosPolicyNotFound", "QoS policy {id} could not be found."),
    _own_or_shared(t.qos_policies),
)
SEGMENT = Kind(
    "segment",
    t.segments,
    ("SegmentNotFound", "Segment {id} could not be found."),
    _own(t.segments),
    KeyKind.SEGMENT,
)
TRUNK = Kind("trunk", t.trunks, ("TrunkNotFound", "Trunk {id} could not be found."), _own(t.trunks))
LOG = Kind(
    "log", t.logs, ("LogResourceNotFound", "Log resource {id} could not be found."), _own(t.logs)
)
STATEFULNESS = Kind(
    "security_groups_default_statefulness",
    t.statefulness,
    (
        "SecurityGroupDefaultStatefulnessNotFound",
        "Security group default statefulness {id} could not be found.",
    ),
    _own(t.statefulness),
)


def qos_rule(type_: str) -> Kind:
    policy_id = t.qos_rules.c.qos_policy_id
    return Kind(
        f"{type_}_rule",
        t.qos_rules,
        ("QosRuleNotFound", "QoS rule {id} for policy {parent} could not be found."),
        _in_own(t.qos_policies, policy_id) | granted(policy_id, SHARED),
        only=t.qos_rules.c.type == type_,
    )
