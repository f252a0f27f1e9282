"""On a private VLAN, only what a port's type allows is let through. Groups' rules rank lower."""

from collections.abc import Collection, Iterator

from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ovn.rows.drops import drop_rows
from deuteron.ovn.rows.row import ACL, PORT_GROUP, DesiredRow, RowId

NETWORK_ID = "neutron:network_id"
DROP_GROUP = RowId(PORT_GROUP, GLOBAL_KEY, "pvlan")

_DROP, _ALLOW, _COMMUNITY = 1010, 1011, 1012


def group(network_id: str, role: str) -> RowId:
    return RowId(PORT_GROUP, Key(KeyKind.NETWORK, network_id), role)


def role_of(type_: str, community: str | None) -> str:
    return f"{type_}_{community}" if community else type_


def global_rows() -> list[DesiredRow]:
    name = names.PVLAN_DROP_GROUP
    return [DesiredRow(DROP_GROUP, {"name": name}), *drop_rows(DROP_GROUP, name, _DROP)]


def network_rows(network_id: str, communities: Collection[str]) -> Iterator[DesiredRow]:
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
        row_id = RowId(ACL, Key(KeyKind.NETWORK, network_id), match)
        return DesiredRow(row_id, {**columns, **ids}, ((group(network_id, holder), "acls"),))

    def receive(role: str, priority: int, sender: str) -> DesiredRow:
        source = (
            f"inport == @{name(sender)} || ip4.src == ${name(sender)}_ip4 || ip6.src == "
            f"${name(sender)}_ip6"
        )
        return allow(role, priority, f"outport == @{name(role)} && ({source})")

    members = [role_of("community", community) for community in sorted(communities)]
    for role in ("promiscuous", "isolated", *members):
        yield DesiredRow(group(network_id, role), {"name": name(role), **ids})
        yield allow("promiscuous", _ALLOW, f"inport == @{name(role)}")
    yield allow("promiscuous", _ALLOW, f"outport == @{name('promiscuous')}")
    yield receive("isolated", _ALLOW, "promiscuous")
    for role in members:
        yield from (receive(role, _COMMUNITY, sender) for sender in (role, "promiscuous"))
