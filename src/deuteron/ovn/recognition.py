"""Recognises our rows by what Neutron would have written, whatever their UUIDs.

Some rows carry no id at all. They are ours when one of our rows holds them, and then have a part.
"""

import re

from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ovn.rows import chassis_groups, routers, security_groups
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.cloud import DROP_GROUP, DROP_MATCHES
from deuteron.ovn.rows.floating import FLOATING_IP_ID
from deuteron.ovn.rows.row import RowId, anchor
from deuteron.ovsdb.replica import Row

_FORWARDING = re.compile(names.FORWARDING_PREFIX + r"([0-9a-f-]{36}-[a-z]{3,4}(-[0-9]{1,5})?)")


def _anchor(kind: KeyKind, text: str | None, prefix: str = "") -> RowId | None:
    if text is not None and text.startswith(prefix) and names.is_uuid(id_ := text[len(prefix) :]):
        return anchor(kind, id_)
    return None


def switch(row: Row) -> RowId | None:
    return _anchor(KeyKind.NETWORK, row["name"], names.SWITCH_PREFIX)


def switch_port(row: Row) -> RowId | None:
    name = row["name"]
    return _anchor(KeyKind.PORT, name) or _anchor(KeyKind.SEGMENT, name, names.LOCALNET_PREFIX)


def dhcp_options(row: Row) -> RowId | None:
    if names.is_uuid(port_id := row["external_ids"].get("port_id", "")):
        version = "v6" if ":" in row["cidr"] else "v4"
        return RowId(r.DHCP_OPTIONS, Key(KeyKind.PORT, port_id), version)
    return _anchor(KeyKind.SUBNET, row["external_ids"].get("subnet_id"))


def port_group(row: Row) -> RowId | None:
    if row["name"] == names.DROP_GROUP:
        return DROP_GROUP
    prefix, name = names.PORT_GROUP_PREFIX, row["name"]
    return _anchor(KeyKind.SECURITY_GROUP, name[:3] + name[3:].replace("_", "-"), prefix)


def acl(row: Row) -> RowId | None:
    if row["action"] == "drop" and row["match"] == DROP_MATCHES.get(row["direction"]):
        return RowId(r.ACL, GLOBAL_KEY, row["direction"])
    return _anchor(KeyKind.SECURITY_GROUP_RULE, row["external_ids"].get(security_groups.RULE_ID))


def address_set(row: Row) -> RowId | None:
    match = re.fullmatch(rf"{names.ADDRESS_SET_PREFIX}(\w+)_ip([46])", row["name"])
    if match and names.is_uuid(group_id := match[1].replace("_", "-")):
        return security_groups.address_set(group_id, match[2])
    return None


def router(row: Row) -> RowId | None:
    return _anchor(KeyKind.ROUTER, row["name"], names.SWITCH_PREFIX)


def router_port(row: Row) -> RowId | None:
    port = _anchor(KeyKind.PORT, row["name"], names.ROUTER_PORT_PREFIX)
    # Older releases of Neutron left the prefix out.
    router_name = row["external_ids"].get(routers.ROUTER_NAME, "")
    holder = _anchor(KeyKind.ROUTER, router_name.removeprefix(names.SWITCH_PREFIX))
    return routers.router_port(holder.owner.id, port.owner.id) if port and holder else None


def chassis_group(row: Row) -> RowId | None:
    kind = KeyKind.NETWORK if "neutron:network_id" in row["external_ids"] else KeyKind.ROUTER
    named = _anchor(kind, row["name"], names.SWITCH_PREFIX)
    return named and chassis_groups.group_of(named.owner)


def floating_ip(row: Row) -> RowId | None:
    return _anchor(KeyKind.FLOATING_IP, row["external_ids"].get(FLOATING_IP_ID))


def forwarding(row: Row) -> RowId | None:
    match = _FORWARDING.fullmatch(row["name"])
    return anchor(KeyKind.FORWARDING, match[1]) if match else None


def static_route_part(row: Row) -> str | None:
    is_ours = row["external_ids"].keys() & {routers.IS_STATIC_ROUTE, routers.IS_GATEWAY}
    return routers.route_part(row) if is_ours else None


def snat_part(row: Row) -> str | None:
    return routers.snat_part(row) if row["type"] == "snat" and not row["external_ids"] else None


def balancer_members(row: Row) -> list[tuple[str, str]]:
    """Octavia lists a pool's members as `member_ID_ADDRESS:PORT_SUBNET`."""
    pools = (members for name, members in row["external_ids"].items() if name.startswith("pool_"))
    parts = (member.split("_") for members in pools for member in members.split(","))
    return [(each[3], each[2].rpartition(":")[0]) for each in parts if len(each) > 3]
