"""Which NB rows are a router's.

Routes and SNAT rules carry no id, so they are ours when our router holds them. Neutron's SNAT rules
have no `external_ids` at all: another program must give its own some, or they are taken for ours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deuteron.core import names
from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.core.reconcile.adopted_rows import same_words
from deuteron.features.networks.ovn import ZONES
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.routers import chassis_groups, ovn
from deuteron.features.routers.tables import ROUTER_KEY

# Older releases of Neutron list a gateway's chassis there.
GATEWAY_CHASSIS = "Gateway_Chassis"
_REQUESTED = "requested-chassis"


def _identify_port(row: Row) -> RowId | None:
    port = PORT_KEY.anchor_named(row["name"], names.ROUTER_PORT_PREFIX)
    # Older releases of Neutron left the prefix out.
    name = row["external_ids"].get(ovn.ROUTER_NAME, "").removeprefix(names.SWITCH_PREFIX)
    return ovn.router_port(name, port.owner.id) if port and names.is_uuid(name) else None


def _identify_group(row: Row) -> RowId | None:
    kind = NETWORK_KEY if "neutron:network_id" in row["external_ids"] else ROUTER_KEY
    named = kind.anchor_named(row["name"], names.SWITCH_PREFIX)
    return named and chassis_groups.group_of(named.owner)


def _route_part(row: Row) -> str | None:
    is_ours = row["external_ids"].keys() & {ovn.IS_STATIC_ROUTE, ovn.IS_GATEWAY}
    return ovn.route_part(row) if is_ours else None


def _snat_part(row: Row) -> str | None:
    return ovn.snat_part(row) if row["type"] == "snat" and not row["external_ids"] else None


def _keep_priorities(pairs: Sequence[tuple[DesiredRow, Row | None]]) -> Iterator[DesiredRow]:
    """Only the order of a group's priorities means anything."""
    ranked = sorted(pairs, key=lambda pair: pair[0].columns["priority"])
    theirs = [actual["priority"] for _, actual in ranked if actual]
    if len(theirs) == len(ranked) and theirs == sorted(set(theirs)):
        for (row, _), priority in zip(ranked, theirs, strict=True):
            yield replace(row, columns={**row.columns, "priority": priority})


def _keep_unrequested(pairs: Sequence[tuple[DesiredRow, Row | None]]) -> Iterator[DesiredRow]:
    """It has no effect on a router's port, and Neutron adds it only with the next update."""
    for row, actual in pairs:
        if actual and row.columns["type"] == "router" and _REQUESTED not in actual["options"]:
            options = {k: value for k, value in row.columns["options"].items() if k != _REQUESTED}
            yield replace(row, columns={**row.columns, "options": options})


OWNERSHIP = (
    Owned(
        nb_tables.ROUTER,
        identify=lambda row: ROUTER_KEY.anchor_named(row["name"], names.SWITCH_PREFIX),
        columns=["name", "enabled"],
        maps={
            "external_ids": external_ids("", ovn.ROUTER_NAME, ZONES, REVISION),
            "options": words(
                "always_learn_from_arp_request dynamic_neigh_routers mac_binding_age_threshold "
                "chassis"
            ),
        },
        containers={
            "ports": ovn.ROUTER_PORT,
            "static_routes": ovn.STATIC_ROUTE,
            "nat": nb_tables.NAT,
        },
        children={"static_routes": ovn.STATIC_ROUTE, "nat": nb_tables.NAT},
    ),
    Owned(
        ovn.ROUTER_PORT,
        identify=_identify_port,
        columns=words("name mac networks ipv6_ra_configs ha_chassis_group gateway_chassis"),
        maps={
            "external_ids": external_ids("subnet_ids network_name router_name is_ext_gw", REVISION),
            "options": words("reside-on-redirect-chassis gateway_mtu redirect-type"),
        },
        equivalent={("external_ids", "neutron:subnet_ids"): same_words},
    ),
    Owned(
        ovn.STATIC_ROUTE,
        as_child=_route_part,
        columns=words("ip_prefix nexthop output_port bfd"),
        maps={"external_ids": external_ids("is_static_route is_ext_gw subnet_id")},
        children={"bfd": ovn.BFD},
    ),
    Owned(ovn.BFD, as_child=ovn.bfd_part, columns=["logical_port", "dst_ip"]),
    Owned(
        nb_tables.NAT,
        as_child=_snat_part,
        columns=words("type external_ip logical_ip"),
        observed=["external_ids"],
    ),
    Owned(
        chassis_groups.GROUP,
        identify=_identify_group,
        columns=["name"],
        maps={"external_ids": external_ids("router_id network_id", ZONES)},
        containers={"ha_chassis": chassis_groups.MEMBER},
        children={"ha_chassis": chassis_groups.MEMBER},
    ),
    Owned(
        chassis_groups.MEMBER,
        as_child=lambda row: chassis_groups.member_part(row["chassis_name"]),
        columns=["chassis_name", "priority"],
        respell=_keep_priorities,
    ),
    Owned(GATEWAY_CHASSIS, observed=["chassis_name", "priority"]),
    Owned(
        nb_tables.SWITCH_PORT,
        maps={"options": words("router-port nat-addresses exclude-lb-vips-from-garp")},
        respell=_keep_unrequested,
    ),
    Owned(
        nb_tables.GLOBAL,
        maps={
            "external_ids": external_ids("fip-distributed"),
            "options": words("bfd-min-rx bfd-min-tx bfd-mult mac_binding_removal_limit"),
        },
    ),
)
