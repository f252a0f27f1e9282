"""A floating IP is a NAT rule of its router. Its port forwardings are load balancers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.routers import ROUTER_NAME, router_port
from deuteron.ovn.rows.row import REVISION, DesiredRow, anchor, flag
from deuteron.ovn.rows.shaping import Shaping, shaping_rows

FLOATING_IP_ID = "neutron:fip_id"


@dataclass(frozen=True)
class FloatingIp:
    id: str
    revision_number: int
    floating_network_id: str
    floating_ip_address: str
    mac_address: str
    # All None while it forwards ports.
    port_id: str | None
    fixed_ip_address: str | None
    subnet_id: str | None
    router_id: str
    port_was_up: bool
    # The router's port to the floating network, if chassis carry it.
    gateway_port_id: str | None
    # The same, carried or not.
    way_out_id: str | None
    shaping: Shaping | None
    is_balancer_member: bool = False


@dataclass(frozen=True)
class Forwarding:
    id: str
    floatingip_id: str
    protocol: str
    # The floating IP's. The balancers of a range have none.
    revision_number: int | None
    router_id: str
    network_ids: list[str]
    # Where each `address:port` leads.
    targets: dict[str, str]


def floating_ip_rows(floating_ip: FloatingIp, settings: RowSettings) -> list[DesiredRow]:
    if floating_ip.port_id is None:
        return [*_shaped(floating_ip, settings)]
    columns: dict[str, Any] = {
        "type": "dnat_and_snat",
        "external_ip": floating_ip.floating_ip_address,
        "logical_ip": floating_ip.fixed_ip_address,
        "logical_port": floating_ip.port_id,
        "options": {"stateless": flag(settings.stateless_nat_enabled)},
        "external_ids": {
            FLOATING_IP_ID: floating_ip.id,
            "neutron:fip_port_id": floating_ip.port_id,
            "neutron:fip_external_mac": floating_ip.mac_address,
            "neutron:fip_network_id": floating_ip.floating_network_id,
            ROUTER_NAME: names.switch_name(floating_ip.router_id),
            REVISION: str(floating_ip.revision_number),
        },
    }
    if settings.enable_distributed_floating_ip:
        if floating_ip.gateway_port_id:
            columns["gateway_port"] = router_port(
                floating_ip.router_id, floating_ip.gateway_port_id
            )
        if floating_ip.is_balancer_member:
            # A member's answers must pass the gateway, where the balancer's state is.
            del columns["logical_port"]
        elif floating_ip.port_was_up:
            columns["external_mac"] = floating_ip.mac_address
    router = anchor(KeyKind.ROUTER, floating_ip.router_id)
    row = DesiredRow(anchor(KeyKind.FLOATING_IP, floating_ip.id), columns, ((router, "nat"),))
    return [row, *_shaped(floating_ip, settings)]


def _shaped(floating_ip: FloatingIp, settings: RowSettings) -> Iterator[DesiredRow]:
    if floating_ip.shaping and (gateway := floating_ip.way_out_id):
        resident = f"cr-{names.ROUTER_PORT_PREFIX}{gateway}"
        if settings.enable_distributed_floating_ip and not floating_ip.is_balancer_member:
            resident = floating_ip.port_id or resident
        key = Key(KeyKind.FLOATING_IP, floating_ip.id)
        only = floating_ip.floating_ip_address, resident
        yield from shaping_rows(
            key, floating_ip.shaping, floating_ip.floating_network_id, gateway, only
        )


def forwarding_rows(forwarding: Forwarding, _settings: RowSettings) -> list[DesiredRow]:
    revision = forwarding.revision_number
    columns = {
        "name": names.FORWARDING_PREFIX + forwarding.id,
        "protocol": forwarding.protocol,
        "vips": forwarding.targets,
        "external_ids": {
            "neutron:device_owner": "port_forwarding_plugin",
            FLOATING_IP_ID: forwarding.floatingip_id,
            ROUTER_NAME: names.switch_name(forwarding.router_id),
            **({} if revision is None else {REVISION: str(revision)}),
        },
    }
    holders = [anchor(KeyKind.ROUTER, forwarding.router_id)]
    holders += [anchor(KeyKind.NETWORK, network_id) for network_id in forwarding.network_ids]
    memberships = tuple((holder, "load_balancer") for holder in holders)
    return [DesiredRow(anchor(KeyKind.FORWARDING, forwarding.id), columns, memberships)]
