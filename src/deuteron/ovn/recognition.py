"""Recognises our rows by what Neutron would have written, whatever their UUIDs.

Some rows carry no id at all. They are ours when one of our rows holds them, and then have a part.
"""

import re

from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ovn.rows import chassis_groups, logs, pvlan, routers, security_groups, shaping
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.cloud import DROP_GROUP
from deuteron.ovn.rows.drops import drop_of
from deuteron.ovn.rows.floating import FLOATING_IP_ID
from deuteron.ovn.rows.ports import PARENT_HOST
from deuteron.ovn.rows.row import RowId, anchor
from deuteron.ovsdb.replica import Row

_FORWARDING = re.compile(names.FORWARDING_PREFIX + r"([0-9a-f-]{36}-[a-z]{3,4}(-[0-9]{1,5})?)")
_PVLAN_GROUP = re.compile(r"pvlan_(isolated|promiscuous|community_.+)_(\w{36})")
_GROUP_DROP = re.compile(r"(?:in|out)port == @(\w+) && ip")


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
    return _group_named(row["name"])


def _group_named(name: str) -> RowId | None:
    if name == names.DROP_GROUP:
        return DROP_GROUP
    if name == names.PVLAN_DROP_GROUP:
        return pvlan.DROP_GROUP
    if (match := _PVLAN_GROUP.fullmatch(name)) and names.is_uuid(id_ := match[2].replace("_", "-")):
        return pvlan.group(id_, match[1])
    return _anchor(
        KeyKind.SECURITY_GROUP, name[:3] + name[3:].replace("_", "-"), names.PORT_GROUP_PREFIX
    )


def acl(row: Row) -> RowId | None:
    ids = row["external_ids"]
    if rule := _anchor(KeyKind.SECURITY_GROUP_RULE, ids.get(security_groups.RULE_ID)):
        return rule
    if row["action"] == "drop" and (match := _GROUP_DROP.fullmatch(row["match"])):
        group = _group_named(match[1])
        if group and (group.owner == GLOBAL_KEY or row["priority"] == logs.DROP_PRIORITY):
            return drop_of(group, row["direction"])
    network = _anchor(KeyKind.NETWORK, ids.get(pvlan.NETWORK_ID))
    return (
        network and RowId(r.ACL, network.owner, row["match"]) if "@pvlan_" in row["match"] else None
    )


def meter(row: Row) -> RowId | None:
    is_ours = row["external_ids"].items() >= logs.METER_IDS.items()
    return RowId(r.METER, GLOBAL_KEY, f"meter {row['name']}") if is_ours else None


def qos(row: Row) -> RowId | None:
    for kind, name in shaping.OWNER_IDS.items():
        if found := _anchor(kind, row["external_ids"].get(name)):
            return shaping.row_id(found.owner, row["direction"], row["match"])
    return None


def dns(row: Row) -> RowId | None:
    return _anchor(KeyKind.DNS, row["external_ids"].get("ls_name"), names.SWITCH_PREFIX)


def virtual_port(row: Row) -> list[str]:
    """It is one, or still names the host of its owner."""
    is_one = row["type"] == "virtual" or row["external_ids"].get(PARENT_HOST)
    return [row["name"]] if is_one else []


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
    if port := _anchor(KeyKind.PORT, row["name"], names.EXTERNAL_PORT_PREFIX):
        return chassis_groups.group_of(port.owner)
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
