"""Which NB rows, columns and map keys are ours, and which key owns each row.

Everything else stays as it is: other programs' rows and keys, and what northd writes. The one
exception is a SNAT rule without `external_ids` on our router: Neutron's look just so, and are ours.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from deuteron.ovn import recognition
from deuteron.ovn.rows import chassis_groups, logs, routers
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.cloud import GLOBAL_ROW
from deuteron.ovn.rows.networks import PHYSNET
from deuteron.ovn.rows.ports import UP_ON_HOST
from deuteron.ovn.rows.row import RowId
from deuteron.ovn.rows.security_groups import RULE_ID
from deuteron.ovsdb.replica import Row

GENERATION = "deuteron:generation"
ONLY_IN_NEWER_SCHEMAS = ("DNS.options",)


@dataclass(frozen=True)
class Table:
    identify: Callable[[Row], RowId | None]
    # Columns that are wholly ours.
    columns: tuple[str, ...]
    # Maps of which only some keys are ours. With none named, all are, and they change singly.
    maps: Mapping[str, Collection[str]]
    # Sets of references. Each member belongs to the row that it refers to, in the table named.
    containers: Mapping[str, str] = field(default_factory=dict)
    # Columns that we only read.
    observed: tuple[str, ...] = ()
    # References to rows that may belong to this row's key, and those rows' table.
    children: Mapping[str, str] = field(default_factory=dict)
    # Which part of its holder's key such a row is, if any.
    as_child: Callable[[Row], str | None] | None = None


def _only_as_child(_row: Row) -> None:
    return None


def _ids(neutrons: str, *others: str) -> frozenset[str]:
    return frozenset({GENERATION, *others, *(f"neutron:{name}" for name in neutrons.split())})


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TABLES = {
    r.SWITCH: Table(
        recognition.switch,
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
        containers={
            "ports": r.SWITCH_PORT,
            "load_balancer": r.LOAD_BALANCER,
            "qos_rules": r.QOS,
            "dns_records": r.DNS,
        },
    ),
    r.SWITCH_PORT: Table(
        recognition.switch_port,
        (
            *("name", "type", "enabled", "addresses", "port_security", "tag_request"),
            *("dhcpv4_options", "dhcpv6_options", "parent_name", "ha_chassis_group"),
        ),
        {
            "external_ids": _ids(
                "port_name project_id device_id device_owner network_name cidrs mtu vnic_type "
                "security_group_ids subnet_pool_addr_scope4 subnet_pool_addr_scope6 "
                "port_capabilities port_fip parent_hostname",
                r.REVISION,
                PHYSNET,
                UP_ON_HOST,
            ),
            "options": _words(
                "requested-chassis network_name mcast_flood mcast_flood_reports localnet_learn_fdb "
                "router-port nat-addresses exclude-lb-vips-from-garp activation-strategy ethtype "
                "virtual-ip virtual-parents qos_max_rate qos_burst qos_min_rate vif-plug-type "
                "vif-plug-mtu-request vif-plug:representor:pf-mac vif-plug:representor:vf-num "
                "vtep-physical-switch vtep-logical-switch"
            ),
        },
        observed=("up",),
    ),
    r.DHCP_OPTIONS: Table(
        recognition.dhcp_options,
        ("cidr", "options"),
        {"external_ids": _ids("network_id", r.REVISION, "subnet_id", "port_id")},
    ),
    r.PORT_GROUP: Table(
        recognition.port_group,
        ("name",),
        {"external_ids": _ids("security_group_id network_id")},
        containers={"ports": r.SWITCH_PORT, "acls": r.ACL},
    ),
    r.ACL: Table(
        recognition.acl,
        ("direction", "priority", "match", "action", "log", "name", "severity", "meter", "label"),
        {"external_ids": _ids("network_id", RULE_ID), "options": _words("log-related")},
    ),
    r.METER: Table(
        recognition.meter,
        ("name", "unit", "fair", "bands"),
        {"external_ids": _ids("device_owner")},
        children={"bands": r.METER_BAND},
    ),
    r.METER_BAND: Table(
        _only_as_child, ("action", "rate", "burst_size"), {}, as_child=logs.band_part
    ),
    r.QOS: Table(
        recognition.qos,
        ("direction", "priority", "match", "action", "bandwidth"),
        {"external_ids": _ids("port_id fip_id router_id")},
    ),
    r.DNS: Table(
        recognition.dns,
        (),
        {"records": (), "options": _words("ovn-owned"), "external_ids": _ids("", "ls_name")},
    ),
    r.ADDRESS_SET: Table(
        recognition.address_set,
        ("name", "addresses"),
        {"external_ids": _ids("address_group_id", r.REVISION)},
    ),
    r.ROUTER: Table(
        recognition.router,
        ("name", "enabled"),
        {
            "external_ids": _ids("router_name availability_zone_hints", r.REVISION),
            "options": _words(
                "always_learn_from_arp_request dynamic_neigh_routers mac_binding_age_threshold "
                "chassis"
            ),
        },
        containers={
            "ports": r.ROUTER_PORT,
            "static_routes": r.STATIC_ROUTE,
            "nat": r.NAT,
            "load_balancer": r.LOAD_BALANCER,
        },
        children={"static_routes": r.STATIC_ROUTE, "nat": r.NAT},
    ),
    r.ROUTER_PORT: Table(
        recognition.router_port,
        ("name", "mac", "networks", "ipv6_ra_configs", "ha_chassis_group", "gateway_chassis"),
        {
            "external_ids": _ids("subnet_ids network_name router_name is_ext_gw", r.REVISION),
            "options": _words("reside-on-redirect-chassis gateway_mtu redirect-type"),
        },
    ),
    r.STATIC_ROUTE: Table(
        _only_as_child,
        ("ip_prefix", "nexthop", "output_port", "bfd"),
        {"external_ids": _ids("is_static_route is_ext_gw subnet_id")},
        children={"bfd": r.BFD},
        as_child=recognition.static_route_part,
    ),
    r.BFD: Table(_only_as_child, ("logical_port", "dst_ip"), {}, as_child=routers.bfd_part),
    r.NAT: Table(
        recognition.floating_ip,
        ("type", "external_ip", "logical_ip", "logical_port", "external_mac", "gateway_port"),
        {
            "external_ids": _ids(
                "fip_id fip_port_id fip_external_mac fip_network_id router_name", r.REVISION
            ),
            "options": _words("stateless"),
        },
        as_child=recognition.snat_part,
    ),
    r.LOAD_BALANCER: Table(
        recognition.forwarding,
        ("name", "protocol", "vips"),
        {"external_ids": _ids("device_owner fip_id router_name", r.REVISION)},
    ),
    r.CHASSIS_GROUP: Table(
        recognition.chassis_group,
        ("name",),
        {"external_ids": _ids("availability_zone_hints router_id network_id")},
        containers={"ha_chassis": r.GROUPED_CHASSIS},
        children={"ha_chassis": r.GROUPED_CHASSIS},
    ),
    r.GROUPED_CHASSIS: Table(
        _only_as_child,
        ("chassis_name", "priority"),
        {},
        as_child=lambda row: chassis_groups.member_part(row["chassis_name"]),
    ),
    r.GLOBAL: Table(
        lambda _row: GLOBAL_ROW,
        (),
        {
            "external_ids": _ids("fip-distributed"),
            "options": _words(
                "bfd-min-rx bfd-min-tx bfd-mult ignore_lsp_down fdb_removal_limit "
                "mac_binding_removal_limit"
            ),
        },
        observed=("nb_cfg",),
    ),
}
