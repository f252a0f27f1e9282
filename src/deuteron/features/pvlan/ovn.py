"""On a private VLAN, only what a port's type allows is let through. Groups' rules rank lower."""

import re
from collections.abc import Collection, Iterator

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import CLOUD, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.networks.ovn import NetworkState
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.pvlan.options import PvlanOptions
from deuteron.features.security_groups import drops

NETWORK_ID = "neutron:network_id"
_DROP_GROUP = RowId(nb_tables.PORT_GROUP, CLOUD, "pvlan")

_DROP_GROUP_NAME = "pvlan_pg_drop"

_GROUP_NAME = re.compile(r"pvlan_(isolated|promiscuous|community_.+)_(\w{36})")


_DROP, _ALLOW, _COMMUNITY = 1010, 1011, 1012


def _group(network_id: str, role: str) -> RowId:
    return RowId(nb_tables.PORT_GROUP, NETWORK_KEY.key(network_id), role)


def _role(type_: str, community: str | None) -> str:
    return f"{type_}_{community}" if community else type_


def global_rows(_state: None, _extra: None, settings: RowSettings) -> list[DesiredRow]:
    if not settings.of(PvlanOptions).has_pvlan:
        return []
    named = DesiredRow(_DROP_GROUP, {"name": _DROP_GROUP_NAME})
    return [named, *drops.drop_rows(_DROP_GROUP, _DROP_GROUP_NAME, _DROP)]


def port_rows(state: PortState, _extra: None, settings: RowSettings) -> list[DesiredRow]:
    port = state.port
    if not (port.pvlan_type and settings.of(PvlanOptions).has_pvlan):
        return []
    own = _group(port.network_id, _role(port.pvlan_type, port.pvlan_community))
    return [DesiredRow(PORT_KEY.anchor(port.id), {}, ((_DROP_GROUP, "ports"), (own, "ports")))]


def network_rows(
    state: NetworkState, communities: Collection[str], settings: RowSettings
) -> Iterator[DesiredRow]:
    if not settings.of(PvlanOptions).has_pvlan:
        return
    network_id = state.network.id
    ids = {"external_ids": {NETWORK_ID: network_id}}

    def name(role: str) -> str:
        return f"pvlan_{role}_{network_id.replace('-', '_')}"

    def allow(holder: str, priority: int, match: str) -> DesiredRow:
        direction = "to-lport" if match.startswith("outport") else "from-lport"
        columns = {
            "direction": direction,
            "priority": priority,
            "match": match,
            "action": "allow-stateless",
        }
        row_id = RowId(nb_tables.ACL, NETWORK_KEY.key(network_id), match)
        return DesiredRow(row_id, {**columns, **ids}, ((_group(network_id, holder), "acls"),))

    def receive(role: str, priority: int, sender: str) -> DesiredRow:
        source = (
            f"inport == @{name(sender)} || ip4.src == ${name(sender)}_ip4 || ip6.src == "
            f"${name(sender)}_ip6"
        )
        return allow(role, priority, f"outport == @{name(role)} && ({source})")

    members = [_role("community", community) for community in sorted(communities)]
    for role in ("promiscuous", "isolated", *members):
        yield DesiredRow(_group(network_id, role), {"name": name(role), **ids})
        yield allow("promiscuous", _ALLOW, f"inport == @{name(role)}")
    yield allow("promiscuous", _ALLOW, f"outport == @{name('promiscuous')}")
    yield receive("isolated", _ALLOW, "promiscuous")
    for role in members:
        yield from (receive(role, _COMMUNITY, sender) for sender in (role, "promiscuous"))


def _identify_group(row: Row) -> RowId | None:
    match = _GROUP_NAME.fullmatch(row["name"])
    if match and names.is_uuid(network_id := match[2].replace("_", "-")):
        return _group(network_id, match[1])
    return _DROP_GROUP if row["name"] == _DROP_GROUP_NAME else None


def _identify_acl(row: Row) -> RowId | None:
    if "@pvlan_" not in row["match"]:
        return None
    if drops.dropped_group(row) == _DROP_GROUP_NAME:
        return drops.drop_of(_DROP_GROUP, row["direction"])
    network = NETWORK_KEY.anchor_named(row["external_ids"].get(NETWORK_ID))
    return network and RowId(nb_tables.ACL, network.owner, row["match"])


OWNERSHIP = (
    Owned(nb_tables.PORT_GROUP, identify=_identify_group, maps={"external_ids": [NETWORK_ID]}),
    Owned(nb_tables.ACL, identify=_identify_acl, maps={"external_ids": [NETWORK_ID]}),
)
