from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    NAME,
    WORD,
    Column,
    StandardRow,
    column,
    json_list,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import NetworkId, QosPolicyId, SegmentId
from deuteron.features.rbac.tables import EXTERNAL, SHARED, granted

SegmentRangeId = NewType("SegmentRangeId", str)


class Network(StandardRow, table="networks"):
    id: Column[NetworkId] = primary_id()
    name: Column[str] = column(NAME, index=True)
    admin_state_up: Column[bool] = column(sa.Boolean)
    mtu: Column[int] = column(sa.Integer)
    port_security_enabled: Column[bool] = column(sa.Boolean)
    external: Column[bool] = column(sa.Boolean)
    is_default: Column[bool] = column(sa.Boolean)
    availability_zone_hints: Column[list[str]] = json_list()
    vlan_transparent: Column[bool] = column(sa.Boolean)
    qinq: Column[bool] = column(sa.Boolean)
    # Other features keep these.
    pvlan: Column[bool] = column(sa.Boolean)
    dns_domain: Column[str] = column(NAME)
    qos_policy_id: Column[QosPolicyId | None] = reference("qos_policies", null=True, index=True)


class Segment(StandardRow, table="segments"):
    id: Column[SegmentId] = primary_id()
    name: Column[str | None] = column(NAME, null=True)
    network_id: Column[NetworkId] = reference("networks", index=True)
    # From 0, without gaps.
    position: Column[int] = column(sa.Integer)
    network_type: Column[str] = column(WORD)
    physical_network: Column[str | None] = column(WORD, null=True)
    segmentation_id: Column[int | None] = column(sa.Integer, null=True)
    # Those three as one value, such as `vlan:7:physnet1`. Null for a local segment.
    claim: Column[str | None] = column(NAME, null=True, unique=True)


class SegmentRange(StandardRow, table="segment_ranges"):
    """A shared range has no project, and a tunnel's no physical network: both are then empty."""

    id: Column[SegmentRangeId] = primary_id()
    name: Column[str] = column(NAME)
    # From the config files.
    is_default: Column[bool] = column(sa.Boolean)
    shared: Column[bool] = column(sa.Boolean)
    network_type: Column[str] = column(WORD)
    physical_network: Column[str] = column(WORD)
    minimum: Column[int] = column(sa.Integer)
    maximum: Column[int] = column(sa.Integer)


SEGMENT_LIST = Aspect("a network's segments")
SHARING = Aspect("a network's grants")

NETWORK_KEY = KeyKind("network", nb_tables.SWITCH)
SEGMENT_KEY = KeyKind("segment", nb_tables.SWITCH_PORT)

NETWORK = Kind(
    "network",
    Network.id,
    ("NetworkNotFound", "Network {id} could not be found."),
    is_own(Network) | granted(Network.id, SHARED, EXTERNAL),
    key_kind=NETWORK_KEY,
    first_revision=1,
    tags=tag_table(Network),
)

SEGMENT = Kind(
    "segment",
    Segment.id,
    ("SegmentNotFound", "Segment {id} could not be found."),
    is_own(Segment),
    key_kind=SEGMENT_KEY,
)

SEGMENT_RANGE = Kind(
    "network_segment_range",
    SegmentRange.id,
    ("NetworkSegmentRangeNotFound", "Network Segment Range {id} could not be found."),
    is_own(SegmentRange) | SegmentRange.shared,
    tags=tag_table(SegmentRange),
)
