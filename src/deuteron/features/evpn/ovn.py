"""A VNI is a switch with one port, its router's, which lives on one gateway chassis at a time."""

import re
from collections.abc import Callable, Sequence

from deuteron.agent_protocol import evpn as named
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, words
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.evpn.tables import GROUP_KEY, VNI_KEY, EvpnRouter
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.routers import chassis_groups
from deuteron.features.routers.ovn import ROUTER_PORT, RouterState, router_port
from deuteron.features.routers.tables import ROUTER_KEY

EVPN_ROUTING = DYNAMIC_ROUTING._replace(name="the service plug-in evpn")

REDISTRIBUTE = "dynamic-routing-redistribute"
_GROUP_PREFIX = "evpn-hcg-"
# Before 26.03.2, OVN cannot use a route that it has learnt on a port without an IPv4 address.
_OWN_ADDRESS = "169.254.0.2/32"
_SWITCH = "evpn-ls-([1-9][0-9]{0,7})"


def router_port_of(vni: int) -> RowId:
    return RowId(ROUTER_PORT, VNI_KEY.key(str(vni)), "router port")


def router_port_name(row: EvpnRouter) -> str:
    return f"evpn-lrp-{row.router_id[:12]}-to-evpn-ls-{row.vni}"


def vni_rows(row: EvpnRouter, _settings: RowSettings) -> list[DesiredRow]:
    switch, name = VNI_KEY.anchor(str(row.vni)), f"evpn-ls-{row.vni}"
    devices = {
        "dynamic-routing-vni": str(row.vni),
        "dynamic-routing-bridge-ifname": f"{named.VLAN_PREFIX}{row.vlan}",
        "dynamic-routing-vxlan-ifname": named.VXLAN,
        "dynamic-routing-advertise-ifname": f"{named.DUMMY_PREFIX}{row.vni}",
    }
    of_switch = {
        "name": f"evpn-lsp-{name}-to-{row.router_id[:12]}",
        "type": "router",
        "addresses": {"router"},
        "options": {"router-port": router_port_name(row)},
    }
    of_router = {
        "name": router_port_name(row),
        "mac": row.mac,
        "networks": {_OWN_ADDRESS},
        "ha_chassis_group": GROUP_KEY.anchor(row.router_id),
        "options": {"dynamic-routing-maintain-vrf": "true"},
        "external_ids": {named.VNI_KEY: str(row.vni), named.VLAN_KEY: str(row.vlan)},
    }
    switch_port = RowId(nb_tables.SWITCH_PORT, switch.owner, "switch port")
    return [
        DesiredRow(switch, {"name": name, "other_config": devices}),
        DesiredRow(switch_port, of_switch, ((switch, "ports"),)),
        DesiredRow(
            router_port_of(row.vni), of_router, ((ROUTER_KEY.anchor(row.router_id), "ports"),)
        ),
    ]


def group_rows(row: EvpnRouter, _settings: RowSettings) -> list[DesiredRow]:
    group, ids = GROUP_KEY.anchor(row.router_id), {"neutron:router_id": row.router_id}
    members = (
        DesiredRow(
            RowId(chassis_groups.MEMBER, group.owner, chassis_groups.member_part(chassis)),
            {"chassis_name": chassis, "priority": priority},
            ((group, "ha_chassis"),),
        )
        for priority, chassis in enumerate(reversed(row.chassis), 1)
    )
    columns = {"name": _GROUP_PREFIX + row.router_id, "external_ids": ids}
    return [DesiredRow(group, columns), *members]


def router_rows(
    state: RouterState, extra: tuple[int, Sequence[str]], _settings: RowSettings
) -> list[DesiredRow]:
    """`extra`: its VNI, and its interfaces whose networks' addresses are advertised."""
    router_id, (vni, port_ids) = state.router.id, extra
    options = {
        "dynamic-routing": "true",
        "dynamic-routing-vrf-id": str(vni),
        "dynamic-routing-vrf-name": named.vrf(router_id),
    }
    advertised = {"options": {REDISTRIBUTE: "connected-as-host"}}
    return [
        DesiredRow(ROUTER_KEY.anchor(router_id), {"options": options}),
        *(DesiredRow(router_port(router_id, port_id), advertised) for port_id in port_ids),
    ]


def _by_name(table: str, pattern: str, part: str) -> Callable[[Row], RowId | None]:
    form = re.compile(pattern)

    def identify(row: Row) -> RowId | None:
        found = form.fullmatch(row["name"])
        return RowId(table, VNI_KEY.key(found[1]), part) if found else None

    return identify


OWNERSHIP = (
    Owned(
        nb_tables.SWITCH,
        identify=_by_name(nb_tables.SWITCH, _SWITCH, ""),
        maps={
            "other_config": [
                f"dynamic-routing-{name}"
                for name in words("vni bridge-ifname vxlan-ifname advertise-ifname")
            ]
        },
        only_for=[VNI_KEY],
    ),
    Owned(
        nb_tables.SWITCH_PORT,
        identify=_by_name(nb_tables.SWITCH_PORT, f"evpn-lsp-{_SWITCH}-to-.*", "switch port"),
    ),
    Owned(
        ROUTER_PORT,
        identify=_by_name(ROUTER_PORT, f"evpn-lrp-.*-to-{_SWITCH}", "router port"),
        maps={
            "options": ["dynamic-routing-maintain-vrf"],
            "external_ids": [named.VNI_KEY, named.VLAN_KEY],
        },
        equivalent={("networks", ""): lambda theirs, ours: not theirs and ours == {_OWN_ADDRESS}},
        only_for=[VNI_KEY],
    ),
    Owned(
        chassis_groups.GROUP,
        identify=lambda row: GROUP_KEY.anchor_named(row["name"], _GROUP_PREFIX),
    ),
    # A router or an interface keeps these for life. On any other, they are an operator's.
    Owned(
        nb_tables.ROUTER,
        maps={"options": words("dynamic-routing dynamic-routing-vrf-id dynamic-routing-vrf-name")},
        only_for=[ROUTER_KEY],
        never_removes=True,
    ),
    Owned(ROUTER_PORT, maps={"options": [REDISTRIBUTE]}, only_for=[ROUTER_KEY], never_removes=True),
)
