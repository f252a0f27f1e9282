"""A router is a logical router. Each interface's port owns a router port of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.row import REVISION, ROUTER_PORT, DesiredRow, RowId, anchor
from deuteron.ovn.rows.subnets import Subnet

ROUTER_PORT_PART = "lrp"


@dataclass(frozen=True)
class Router:
    id: str
    name: str
    revision_number: int
    admin_state_up: bool


@dataclass(frozen=True)
class Interface:
    port_id: str
    router_id: str
    network_id: str
    revision_number: int
    mac_address: str
    addresses: Sequence[tuple[str, Subnet]]


def router_rows(router: Router, settings: RowSettings) -> list[DesiredRow]:
    columns = {
        "name": names.switch_name(router.id),
        "enabled": router.admin_state_up,
        "options": {
            "always_learn_from_arp_request": "false",
            "dynamic_neigh_routers": "true",
            "mac_binding_age_threshold": str(settings.mac_binding_age_threshold),
        },
        "external_ids": {
            "neutron:router_name": router.name,
            "neutron:availability_zone_hints": "",
            REVISION: str(router.revision_number),
        },
    }
    return [DesiredRow(anchor(KeyKind.ROUTER, router.id), columns)]


def interface_row(interface: Interface, settings: RowSettings) -> DesiredRow:
    subnets = [subnet for _, subnet in interface.addresses]
    columns = {
        "name": names.ROUTER_PORT_PREFIX + interface.port_id,
        "mac": interface.mac_address,
        "networks": {subnet.with_prefix(address) for address, subnet in interface.addresses},
        "ipv6_ra_configs": _advertisements(subnets, settings),
        "external_ids": {
            "neutron:subnet_ids": " ".join(subnet.id for subnet in subnets),
            "neutron:network_name": names.switch_name(interface.network_id),
            "neutron:router_name": names.switch_name(interface.router_id),
            "neutron:is_ext_gw": "False",
            REVISION: str(interface.revision_number),
        },
    }
    row_id = RowId(ROUTER_PORT, Key(KeyKind.PORT, interface.port_id), ROUTER_PORT_PART)
    return DesiredRow(row_id, columns, ((anchor(KeyKind.ROUTER, interface.router_id), "ports"),))


def _advertisements(subnets: Sequence[Subnet], settings: RowSettings) -> dict[str, str]:
    for subnet in subnets:
        if mode := subnet.ipv6_address_mode:
            route = {"route_info": f"MEDIUM-{names.METADATA_IPV6}/128"}
            return {
                "address_mode": mode.replace("-", "_"),
                "send_periodic": "true",
                "mtu": str(subnet.mtu),
                **(route if settings.ovn_metadata_enabled else {}),
            }
    return {}
