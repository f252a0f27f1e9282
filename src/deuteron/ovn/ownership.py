"""Which NB rows, columns and map keys are ours, and which key owns each row.

Everything else stays as it is: other programs' rows and keys, and what northd writes.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.networks import PHYSNET
from deuteron.ovn.rows.ports import UP_ON_HOST
from deuteron.ovn.rows.routers import ROUTER_PORT_PART
from deuteron.ovn.rows.row import RowId, anchor
from deuteron.ovn.rows.security_groups import DROP_GROUP, DROP_MATCHES, RULE_ID, address_set
from deuteron.ovsdb.replica import Row

GENERATION = "deuteron:generation"


@dataclass(frozen=True)
class Table:
    # Recognises our rows by what Neutron would have written, whatever their UUIDs.
    identify: Callable[[Row], RowId | None]
    # Columns that are wholly ours.
    columns: tuple[str, ...]
    # Maps of which only some keys are ours.
    maps: Mapping[str, Collection[str]]
    # Sets of references. Each member belongs to the row that it refers to, in the table named.
    containers: Mapping[str, str] = field(default_factory=dict)
    # Columns that we only read.
    observed: tuple[str, ...] = ()


def _anchor(kind: KeyKind, text: str | None, prefix: str = "") -> RowId | None:
    if text is not None and text.startswith(prefix) and names.is_uuid(id_ := text[len(prefix) :]):
        return anchor(kind, id_)
    return None


def _switch(row: Row) -> RowId | None:
    return _anchor(KeyKind.NETWORK, row["name"], names.SWITCH_PREFIX)


def _switch_port(row: Row) -> RowId | None:
    name = row["name"]
    return _anchor(KeyKind.PORT, name) or _anchor(KeyKind.SEGMENT, name, names.LOCALNET_PREFIX)


def _dhcp_options(row: Row) -> RowId | None:
    if names.is_uuid(port_id := row["external_ids"].get("port_id", "")):
        version = "v6" if ":" in row["cidr"] else "v4"
        return RowId(r.DHCP_OPTIONS, Key(KeyKind.PORT, port_id), version)
    return _anchor(KeyKind.SUBNET, row["external_ids"].get("subnet_id"))


def _port_group(row: Row) -> RowId | None:
    if row["name"] == names.DROP_GROUP:
        return DROP_GROUP
    prefix, name = names.PORT_GROUP_PREFIX, row["name"]
    return _anchor(KeyKind.SECURITY_GROUP, name[:3] + name[3:].replace("_", "-"), prefix)


def _acl(row: Row) -> RowId | None:
    if row["action"] == "drop" and row["match"] == DROP_MATCHES.get(row["direction"]):
        return RowId(r.ACL, GLOBAL_KEY, row["direction"])
    return _anchor(KeyKind.SECURITY_GROUP_RULE, row["external_ids"].get(RULE_ID))


def _address_set(row: Row) -> RowId | None:
    match = re.fullmatch(rf"{names.ADDRESS_SET_PREFIX}(\w+)_ip([46])", row["name"])
    if match and names.is_uuid(group_id := match[1].replace("_", "-")):
        return address_set(group_id, match[2])
    return None


def _router(row: Row) -> RowId | None:
    return _anchor(KeyKind.ROUTER, row["name"], names.SWITCH_PREFIX)


def _router_port(row: Row) -> RowId | None:
    port = _anchor(KeyKind.PORT, row["name"], names.ROUTER_PORT_PREFIX)
    return port and RowId(r.ROUTER_PORT, port.owner, ROUTER_PORT_PART)


def _ids(neutrons: str, *others: str) -> frozenset[str]:
    return frozenset({GENERATION, *others, *(f"neutron:{name}" for name in neutrons.split())})


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TABLES = {
    r.SWITCH: Table(
        _switch,
        ("name",),
        {
            "external_ids": _ids(
                "network_name mtu availability_zone_hints provnet-network-type", r.REVISION, PHYSNET
            ),
            "other_config": _words(
                "mcast_snoop mcast_flood_unregistered vlan-passthru fdb_age_threshold "
                "broadcast-arps-to-all-routers"
            ),
        },
        containers={"ports": r.SWITCH_PORT},
    ),
    r.SWITCH_PORT: Table(
        _switch_port,
        (
            *("name", "type", "enabled", "addresses", "port_security", "tag_request"),
            *("dhcpv4_options", "dhcpv6_options"),
        ),
        {
            "external_ids": _ids(
                "port_name project_id device_id device_owner network_name cidrs mtu vnic_type "
                "security_group_ids subnet_pool_addr_scope4 subnet_pool_addr_scope6 "
                "port_capabilities",
                r.REVISION,
                PHYSNET,
                UP_ON_HOST,
            ),
            "options": _words(
                "requested-chassis network_name mcast_flood mcast_flood_reports localnet_learn_fdb "
                "router-port"
            ),
        },
        observed=("up",),
    ),
    r.DHCP_OPTIONS: Table(
        _dhcp_options,
        ("cidr", "options"),
        {"external_ids": _ids("network_id", r.REVISION, "subnet_id", "port_id")},
    ),
    r.PORT_GROUP: Table(
        _port_group,
        ("name",),
        {"external_ids": _ids("security_group_id")},
        containers={"ports": r.SWITCH_PORT, "acls": r.ACL},
    ),
    r.ACL: Table(
        _acl,
        ("direction", "priority", "match", "action"),
        {"external_ids": _ids("", RULE_ID)},
    ),
    r.ADDRESS_SET: Table(
        _address_set, ("name", "addresses"), {"external_ids": _ids("address_group_id", r.REVISION)}
    ),
    r.ROUTER: Table(
        _router,
        ("name", "enabled"),
        {
            "external_ids": _ids("router_name availability_zone_hints", r.REVISION),
            "options": _words(
                "always_learn_from_arp_request dynamic_neigh_routers mac_binding_age_threshold"
            ),
        },
        containers={"ports": r.ROUTER_PORT},
    ),
    r.ROUTER_PORT: Table(
        _router_port,
        ("name", "mac", "networks", "ipv6_ra_configs"),
        {"external_ids": _ids("subnet_ids network_name router_name is_ext_gw", r.REVISION)},
    ),
}
