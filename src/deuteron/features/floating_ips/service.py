"""A floating IP holds its address through a port on the external network."""

from dataclasses import replace
from typing import TypedDict

from deuteron.core import names
from deuteron.core.errors import BadRequest, Conflict, NotFound, bad_request
from deuteron.core.resources import lifecycle, records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.floating_ips import attachments
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ids import PortId, RouterId, SubnetId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import related
from deuteron.features.ports import service as port_service
from deuteron.features.ports.requests import FixedIp, PortRequest
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers import router_ports
from deuteron.features.routers.options import LogicalRouterOptions
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.tables import SUBNET, PortAddress, Subnet

_ASSOCIATION = {"port_id", "fixed_ip_address", "router_id"}


class FloatingIpRequest(TypedDict, total=False):
    subnet_id: SubnetId | None
    port_id: PortId | None
    fixed_ip_address: str | None
    router_id: RouterId | None


def create(ctx: Context, request: FloatingIpRequest) -> FloatingIp:
    floating_ip = FloatingIp().updated_from(request)
    network = references.lock(ctx, NETWORK, floating_ip.floating_network_id, floating_ip.project_id)
    if not network.external:
        raise _bad(f"Network {network.id} is not a valid external network")
    if all(s.ip_version != 4 for s in ctx.tx.select(Subnet.network_id, [network.id])):
        raise _bad(f"Network {network.id} does not contain any IPv4 subnet")
    if subnet_id := request["subnet_id"]:
        # The address is taken with an admin's rights, which would find any project's subnet.
        references.get(ctx, SUBNET, subnet_id, floating_ip.project_id)
    floating_ip = lifecycle.prepare(ctx, FLOATING_IP, RowChange(None, floating_ip, request))
    floating_ip = _associated(ctx, _with_address(ctx, floating_ip, subnet_id), request)
    floating_ip = records.add(ctx, FLOATING_IP, floating_ip)
    if floating_ip.port_id:
        attachments.announce(ctx, floating_ip)
    lifecycle.after_write(ctx, FLOATING_IP, RowChange(None, floating_ip, request))
    return floating_ip


def update(ctx: Context, floating_ip: FloatingIp, request: FloatingIpRequest) -> None:
    asked = RowChange(floating_ip, floating_ip.updated_from(request), request)
    current = FloatingIpRequest(
        port_id=floating_ip.port_id,
        fixed_ip_address=floating_ip.fixed_ip_address,
        router_id=floating_ip.router_id,
    )
    wanted = lifecycle.prepare(ctx, FLOATING_IP, asked).updated_from(current)
    named = request.keys() & _ASSOCIATION
    # An empty update has always meant "disassociate".
    if (named or not request) and not floating_ip.is_routed_without_port:
        wanted = _associated(ctx, wanted, current | request if named == {"router_id"} else request)
    attachments.store(ctx, RowChange(floating_ip, wanted, request))


def delete(ctx: Context, floating_ip: FloatingIp) -> None:
    lifecycle.before_delete(ctx, FLOATING_IP, floating_ip)
    if floating_ip.port_id:
        attachments.announce(ctx, floating_ip)
    records.remove(ctx, FLOATING_IP, floating_ip)
    port_service.remove(ctx, records.lock(ctx.elevated(), PORT, floating_ip.floating_port_id))


def already_associated(floating_ip: FloatingIp, port_id: PortId, address: str) -> Conflict:
    return Conflict(
        "FloatingIPPortAlreadyAssociated",
        f"Cannot associate floating IP {floating_ip.floating_ip_address} ({floating_ip.id}) "
        f"with port {port_id} using fixed IP {address}, as that fixed IP already has a floating "
        f"IP on external network {floating_ip.floating_network_id}.",
    )


def _with_address(ctx: Context, floating_ip: FloatingIp, subnet_id: SubnetId | None) -> FloatingIp:
    asked = FixedIp(subnet_id=subnet_id) if subnet_id else FixedIp()
    if floating_ip.floating_ip_address:
        asked["ip_address"] = floating_ip.floating_ip_address
    request = PortRequest(
        project_id="",
        network_id=floating_ip.floating_network_id,
        device_id=floating_ip.id,
        device_owner=names.FLOATING_IP_OWNER,
        fixed_ips=[asked] if asked else None,
    )
    port = port_service.create(ctx.elevated(), request, free=True)
    for row in related.addresses_of(ctx, port):
        if ":" not in row.ip_address:
            return replace(
                floating_ip, floating_port_id=port.id, floating_ip_address=row.ip_address
            )
    raise BadRequest(
        "ExternalIpAddressExhausted",
        f"Unable to find any IP address on external network {port.network_id}.",
    )


def _associated(ctx: Context, floating_ip: FloatingIp, wanted: FloatingIpRequest) -> FloatingIp:
    if not (port_id := wanted.get("port_id")):
        if wanted.get("fixed_ip_address"):
            raise _bad("fixed_ip_address cannot be specified without a port_id")
        return attachments.detached(floating_ip)
    port = records.lock(ctx, PORT, port_id)
    if not references.may_use(ctx, PORT, port, floating_ip.project_id):
        raise _bad(
            f"Cannot process floating IP association with Port {port.id}, since that port is "
            "owned by a different project"
        )
    if port.device_owner in ("network:dhcp", names.FLOATING_IP_OWNER):
        raise _bad(f"Port {port.id} is unable to be assigned a floating IP")
    held = _fixed_ip(ctx, port, wanted.get("fixed_ip_address"))
    router_id = _router(ctx, floating_ip, wanted.get("router_id"), held)
    was_up, place = attachments.is_up(port), (held.ip_address, floating_ip.floating_network_id)
    for other in ctx.tx.select(FloatingIp.port_id, [port.id]):
        if other.id == floating_ip.id:
            was_up |= other.port_was_up
        elif (other.fixed_ip_address, other.floating_network_id) == place:
            raise already_associated(floating_ip, port.id, held.ip_address)
    return replace(
        floating_ip,
        port_id=port.id,
        fixed_ip_address=held.ip_address,
        router_id=router_id,
        port_was_up=was_up,
    )


def _fixed_ip(ctx: Context, port: Port, address: str | None) -> PortAddress:
    if address and ":" in address:
        raise _bad(
            f"Cannot process floating IP association with {address}, "
            "since that is not an IPv4 address"
        )
    held = [row for row in related.addresses_of(ctx, port) if ":" not in row.ip_address]
    if address and not (held := [row for row in held if row.ip_address == address]):
        raise _bad(f"Port {port.id} does not have fixed ip {address}")
    if not held:
        raise _bad(f"Cannot add floating IP to port {port.id} that has no fixed IPv4 addresses")
    if held[1:]:
        raise _bad(
            f"Port {port.id} has multiple fixed IPv4 addresses.  Must provide a specific IPv4 "
            "address when assigning a floating IP"
        )
    return held[0]


def _router(
    ctx: Context, floating_ip: FloatingIp, named: RouterId | None, held: PortAddress
) -> RouterId:
    network_id = floating_ip.floating_network_id
    if named:
        if not ctx.options(LogicalRouterOptions).ovn_router_indirect_snat:
            raise _bad("router_id can be given only with [ovn] ovn_router_indirect_snat")
        router = references.lock(ctx, ROUTER, named, floating_ip.project_id)
        gateways = router_ports.gateways(ctx, router)
        if all(gateway.network_id != network_id for gateway in gateways):
            raise Conflict(
                "Conflict", f"Router {named} has no external gateway on network {network_id}"
            )
        return named
    subnet = records.get(ctx.elevated(), SUBNET, held.subnet_id)
    if router_id := attachments.router_between(ctx, subnet, network_id):
        return router_id
    raise NotFound(
        "ExternalGatewayForFloatingIPNotFound",
        f"External network {network_id} is not reachable from subnet {subnet.id}.  "
        f"Therefore, cannot associate Port {held.port_id} with a Floating IP.",
    )


def _bad(reason: str) -> BadRequest:
    return bad_request("floatingip", reason)
