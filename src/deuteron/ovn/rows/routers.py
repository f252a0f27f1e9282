"""A router is a logical router with its ports, routes, SNAT and gateway chassis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.chassis_groups import ZONES, group_of, group_rows, zone_hints
from deuteron.ovn.rows.row import (
    BFD,
    NAT,
    REVISION,
    ROUTER_PORT,
    STATIC_ROUTE,
    DesiredRow,
    RowId,
    anchor,
    flag,
)
from deuteron.ovn.rows.shaping import Shaping, shaping_rows
from deuteron.ovn.rows.subnets import Subnet

IS_GATEWAY = "neutron:is_ext_gw"
IS_STATIC_ROUTE = "neutron:is_static_route"
ROUTER_NAME = "neutron:router_name"

_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}


@dataclass(frozen=True)
class RouterPort:
    id: str
    network_id: str
    revision_number: int
    mac_address: str
    device_owner: str
    mtu: int
    # None: the network is tunnelled.
    physical_network: str | None
    addresses: Sequence[tuple[str, Subnet]]
    # The router's policy, or else the network's.
    shaping: Shaping | None

    @property
    def is_gateway(self) -> bool:
        return self.device_owner == names.ROUTER_GATEWAY_OWNER


@dataclass(frozen=True)
class Router:
    id: str
    name: str
    revision_number: int
    admin_state_up: bool
    gw_port_id: str | None
    enable_snat: bool
    enable_default_route_ecmp: bool
    enable_default_route_bfd: bool
    routes: list[dict[str, str]]
    availability_zone_hints: list[str]
    ports: list[RouterPort]
    priorities: dict[str, int]

    @property
    def key(self) -> Key:
        return Key(KeyKind.ROUTER, self.id)

    @property
    def gateways(self) -> list[RouterPort]:
        return [port for port in self.ports if port.is_gateway]

    @property
    def interfaces(self) -> list[RouterPort]:
        return [port for port in self.ports if not port.is_gateway]

    @property
    def is_pinned(self) -> bool:
        """Without a wire to the outside, all of the router runs on one chassis."""
        return bool(self.gateways) and not any(port.physical_network for port in self.gateways)


def router_port(router_id: str, port_id: str) -> RowId:
    return RowId(ROUTER_PORT, Key(KeyKind.ROUTER, router_id), f"port {port_id}")


def route_part(columns: Mapping[str, Any]) -> str:
    kind = "default" if IS_GATEWAY in columns["external_ids"] else "route"
    return f"{kind} {columns['ip_prefix']} {columns['nexthop']} {columns.get('output_port')}"


def snat_part(columns: Mapping[str, Any]) -> str:
    return f"snat {columns['external_ip']} {columns['logical_ip']}"


def bfd_part(columns: Mapping[str, Any]) -> str:
    return f"bfd {columns['logical_port']} {columns['dst_ip']}"


def router_rows(router: Router, settings: RowSettings) -> list[DesiredRow]:
    zones = {ZONES: zone_hints(router.availability_zone_hints, settings)}
    options = {
        "always_learn_from_arp_request": "false",
        "dynamic_neigh_routers": "true",
        "mac_binding_age_threshold": str(settings.mac_binding_age_threshold),
    }
    if router.is_pinned and router.priorities:
        options["chassis"] = max(router.priorities, key=router.priorities.__getitem__)
    columns = {
        "name": names.switch_name(router.id),
        "enabled": router.admin_state_up,
        "options": options,
        "external_ids": {ROUTER_NAME: router.name, REVISION: str(router.revision_number), **zones},
    }
    rows = [DesiredRow(anchor(*router.key), columns)]
    if router.priorities or router.is_pinned:
        rows += group_rows(router.key, router.priorities, {"neutron:router_id": router.id, **zones})
    shared = _Shared(router, settings)
    # OVN has no router port without an address.
    rows += (_port_row(router, port, shared, settings) for port in router.ports if port.addresses)
    rows += [*_route_rows(router), *_snat_rows(router, settings)]
    for port in router.gateways:
        if port.shaping:
            rows += shaping_rows(router.key, port.shaping, port.network_id, port.id)
    # Two gateways on one subnet have the same default route.
    return [*{row.id: row for row in rows}.values()]


class _Shared:
    """What each port's options take from all of the router's ports."""

    def __init__(self, router: Router, settings: RowSettings) -> None:
        inside = router.interfaces
        is_distributed = settings.enable_distributed_floating_ip
        is_all_physical = all(port.physical_network for port in inside)
        self.is_centralised = not (is_distributed and is_all_physical)
        self.is_bridged = is_distributed and is_all_physical and bool(inside)
        self.inner_mtu = min((port.mtu for port in inside), default=2**16)


def _held(
    router: Router, table: str, part: str, columns: Mapping[str, Any], column: str
) -> DesiredRow:
    return DesiredRow(RowId(table, router.key, part), columns, ((anchor(*router.key), column),))


def _port_row(
    router: Router, port: RouterPort, shared: _Shared, settings: RowSettings
) -> DesiredRow:
    options: dict[str, str] = {}
    columns: dict[str, Any] = {
        "name": names.ROUTER_PORT_PREFIX + port.id,
        "mac": port.mac_address,
        "networks": {subnet.with_prefix(address) for address, subnet in port.addresses},
        "ipv6_ra_configs": _advertisements(port, settings),
        "options": options,
        "external_ids": {
            "neutron:subnet_ids": " ".join(subnet.id for _, subnet in port.addresses),
            "neutron:network_name": names.switch_name(port.network_id),
            ROUTER_NAME: names.switch_name(router.id),
            IS_GATEWAY: str(port.is_gateway),
            REVISION: str(port.revision_number),
        },
    }
    if port.physical_network:
        options["reside-on-redirect-chassis"] = flag(shared.is_centralised)
    if port.is_gateway:
        options["gateway_mtu"] = str(min(port.mtu, shared.inner_mtu))
        if shared.is_bridged:
            options["redirect-type"] = "bridged"
        if router.priorities and not router.is_pinned:
            columns["ha_chassis_group"] = group_of(router.key)
    return _held(router, ROUTER_PORT, router_port(router.id, port.id).part, columns, "ports")


def _advertisements(port: RouterPort, settings: RowSettings) -> dict[str, str]:
    for _, subnet in port.addresses:
        if mode := subnet.ipv6_address_mode:
            route = {"route_info": f"MEDIUM-{names.METADATA_IPV6}/128"}
            return {
                "address_mode": mode.replace("-", "_"),
                "send_periodic": flag(not port.is_gateway),
                "mtu": str(port.mtu),
                **(route if settings.ovn_metadata_enabled else {}),
            }
    return {}


def _route_rows(router: Router) -> Iterator[DesiredRow]:
    columns: dict[str, Any]
    for route in router.routes:
        columns = {"ip_prefix": route["destination"], "nexthop": route["nexthop"]}
        columns["external_ids"] = {IS_STATIC_ROUTE: "true"}
        yield _held(router, STATIC_ROUTE, route_part(columns), columns, "static_routes")
    for port in router.gateways:
        is_used = port.id == router.gw_port_id or router.enable_default_route_ecmp
        for subnet in (s for _, s in port.addresses if is_used and s.gateway_ip):
            ids = {IS_STATIC_ROUTE: "true", IS_GATEWAY: "true", "neutron:subnet_id": subnet.id}
            columns = {"ip_prefix": _ANYWHERE[subnet.ip_version], "nexthop": subnet.gateway_ip}
            columns["external_ids"] = ids
            if router.enable_default_route_bfd:
                session = {
                    "logical_port": names.ROUTER_PORT_PREFIX + port.id,
                    "dst_ip": subnet.gateway_ip,
                }
                row_id = RowId(BFD, router.key, bfd_part(session))
                columns |= {"output_port": session["logical_port"], "bfd": row_id}
                yield DesiredRow(row_id, session)
            yield _held(router, STATIC_ROUTE, route_part(columns), columns, "static_routes")


def _snat_rows(router: Router, settings: RowSettings) -> Iterator[DesiredRow]:
    sources = [_ANYWHERE[4]]
    if not settings.ovn_router_indirect_snat:
        sources = [
            s.cidr for port in router.interfaces for _, s in port.addresses if s.ip_version == 4
        ]
    for port in router.gateways if router.enable_snat else ():
        for address in (address for address, subnet in port.addresses if subnet.ip_version == 4):
            for source in sources:
                columns = {"type": "snat", "external_ip": address, "logical_ip": source}
                yield _held(router, NAT, snat_part(columns), columns, "nat")
