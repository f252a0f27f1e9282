"""A router's ports on internal networks. The router's row is their lock."""

from collections.abc import Sequence
from dataclasses import replace
from ipaddress import ip_address

from deuteron.core import names
from deuteron.core.errors import BadRequest, Conflict, NotFound, bad_request
from deuteron.core.json import Json
from deuteron.core.resources import lifecycle, notifications, records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import NetworkId, RouterId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import binding, related, status
from deuteron.features.ports import service as port_service
from deuteron.features.ports.requests import FixedIp, PortRequest
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.rbac import grants
from deuteron.features.routers import checks, router_ports
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.requests import InterfaceRequest
from deuteron.features.routers.tables import INTERFACES, ROUTER, Router, is_interface
from deuteron.features.subnets.tables import SUBNET, PortAddress, Subnet


def add(ctx: Context, router: Router, body: InterfaceRequest) -> Json:
    _require_a_name(body)
    if "port_id" in body and "subnet_id" in body:
        raise bad_request("router", "Cannot specify both subnet-id and port-id")
    if "port_id" in body:
        port, subnets = _add_port(ctx, router, records.lock(ctx, PORT, body["port_id"]))
    else:
        subnet = references.get(ctx, SUBNET, body["subnet_id"], router.project_id)
        port, subnets = _add_subnet(ctx, router, subnet)
    for hooks in ctx.registered(RouterHooks):
        if hooks.after_interface_added:
            hooks.after_interface_added(ctx, router, port, body)
    return _changed(ctx, router, port, subnets, "create")


def remove(ctx: Context, router: Router, body: InterfaceRequest) -> Json:
    _require_a_name(body)
    port, subnet_id = _interface(ctx, router, body), body.get("subnet_id")
    subnets = related.subnets_of(ctx, port)
    if subnet_id and subnet_id not in (subnet.id for subnet in subnets):
        raise BadRequest(
            "SubnetMismatchForPort",
            f"Subnet on port {port.id} does not match the requested subnet {subnet_id}.",
        )
    kept = [] if "port_id" in body else [s for s in subnets if s.id != subnet_id]
    removed = [subnet for subnet in subnets if subnet not in kept]
    for subnet in removed:
        checks.require_unused(ctx, router, subnet)
    port = records.lock(ctx.elevated(), PORT, port.id)
    if kept:
        port_service.readdress(ctx.elevated(), port, [{"subnet_id": subnet.id} for subnet in kept])
    else:
        port_service.remove(ctx, port)
    return _changed(ctx, router, port, removed, "delete")


def _require_a_name(body: InterfaceRequest) -> None:
    if "port_id" not in body and "subnet_id" not in body:
        raise bad_request("router", "Either subnet_id or port_id must be specified")


def _interface(ctx: Context, router: Router, body: InterfaceRequest) -> Port:
    if port_id := body.get("port_id"):
        named = ctx.tx.select(Port.id, [port_id])
        found = [port for port in named if port.router_id == router.id and is_interface(port)]
        missing = "RouterInterfaceNotFound", f"does not have an interface with id {port_id}"
    else:
        subnet = records.get(ctx, SUBNET, body["subnet_id"])
        nearby = router_ports.interfaces_on(ctx, router, subnet.network_id)
        found = [p for p in nearby if any(s.id == subnet.id for s in related.subnets_of(ctx, p))]
        missing = "RouterInterfaceNotFoundForSubnet", f"has no interface on subnet {subnet.id}"
    if not found:
        raise NotFound(missing[0], f"Router {router.id} {missing[1]}")
    return found[0]


def _add_subnet(ctx: Context, router: Router, subnet: Subnet) -> tuple[Port, list[Subnet]]:
    if subnet.gateway_ip is None:
        raise bad_request("router", "Subnet for router interface must have a gateway IP")
    if not _may_route_for(ctx, subnet):
        raise bad_request(
            "router",
            f"Cannot add interface to router because subnet {subnet.id} is not owned by "
            "project making the request",
        )
    checks.check_addable(ctx, router, [subnet])
    gateway, ctx = FixedIp(subnet_id=subnet.id, ip_address=subnet.gateway_ip), ctx.elevated()
    # All IPv6 subnets of a network share one port, whose advertisements name them all.
    if subnet.ip_version == 6 and (shared := _ipv6_port(ctx, router, subnet.network_id)):
        kept = [FixedIp(subnet_id=other.id) for other in related.subnets_of(ctx, shared)]
        port_service.readdress(ctx, records.lock(ctx, PORT, shared.id), [*kept, gateway])
        return shared, [subnet]
    request = PortRequest(
        project_id=router.project_id, network_id=subnet.network_id, fixed_ips=[gateway]
    )
    return port_service.create(ctx, request | _attached_to(router)), [subnet]


def _add_port(ctx: Context, router: Router, port: Port) -> tuple[Port, list[Subnet]]:
    if port.device_id or port.vif_type == binding.BARE_METAL:
        raise binding.in_use(port)
    wanted = lifecycle.prepare(ctx, PORT, RowChange(port, port.updated_from(_attached_to(router))))
    if not references.may_use(ctx, PORT, port, router.project_id):
        raise foreign_device(router.id)
    records.lock(ctx.elevated(), NETWORK, port.network_id)
    subnets = related.subnets_of(ctx, port)
    if not subnets:
        raise bad_request("router", "Router port must have at least one fixed IP")
    checks.check_addable(ctx, router, subnets)
    checks.check_one_ipv4_subnet(subnets)
    _check_addresses_are_the_callers(ctx, port, subnets)
    wanted = status.after_binding(ctx, binding.unbound(replace(wanted, host="")))
    return records.change(ctx, PORT, port, wanted), subnets


def _attached_to(router: Router) -> PortRequest:
    owner = names.ROUTER_INTERFACE_OWNERS[0]
    return {"router_id": router.id, "device_id": router.id, "device_owner": owner}


def foreign_device(router_id: RouterId) -> Conflict:
    return Conflict(
        "DeviceIDNotOwnedByTenant",
        f"The following device_id {router_id} is not owned by your project or "
        "matches another project router.",
    )


def _may_route_for(ctx: Context, subnet: Subnet) -> bool:
    project_id = ctx.caller.project_id
    is_own = ctx.caller.is_admin or subnet.project_id == project_id
    # A grant to every project does not count.
    return is_own or project_id in grants.targets(ctx, subnet.network_id)


def _check_addresses_are_the_callers(ctx: Context, port: Port, subnets: Sequence[Subnet]) -> None:
    """On another project's subnet, a router may have only an address that anyone could get."""
    for row in ctx.tx.select(PortAddress.port_id, [port.id]):
        (subnet,) = (subnet for subnet in subnets if subnet.id == row.subnet_id)
        number = int(ip_address(row.ip_address))
        is_pooled = any(
            int(ip_address(pool["start"])) <= number <= int(ip_address(pool["end"]))
            for pool in subnet.allocation_pools
        )
        if not (is_pooled or _may_route_for(ctx, subnet)):
            raise bad_request(
                "router",
                f"Cannot add interface to router because specified port {port.id} has an IP "
                f"address out of the allocation pool of subnet {subnet.id}, which is not owned "
                "by the project making the request",
            )


def _ipv6_port(ctx: Context, router: Router, network_id: NetworkId) -> Port | None:
    nearby = router_ports.interfaces_on(ctx, router, network_id)
    return next(
        (p for p in nearby if any(s.ip_version == 6 for s in related.subnets_of(ctx, p))), None
    )


def _changed(
    ctx: Context, router: Router, port: Port, subnets: Sequence[Subnet], verb: str
) -> Json:
    records.revise(ctx, ROUTER, router, INTERFACES)
    for hooks in ctx.registered(RouterHooks):
        if hooks.after_interface_change:
            hooks.after_interface_change(ctx, subnets)
    ids = [subnet.id for subnet in subnets]
    reply = {
        "id": router.id,
        "project_id": port.project_id,
        "port_id": port.id,
        "network_id": port.network_id,
        "subnet_id": ids[-1] if ids else None,
        "subnet_ids": ids,
    }
    if notifications.are_wanted(ctx):
        notifications.post(ctx, router.id, f"router.interface.{verb}", {"router_interface": reply})
    return reply
