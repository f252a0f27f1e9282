"""A router's ports on internal networks. The router's row is their lock."""

from collections.abc import Sequence
from ipaddress import ip_address

from deuteron.model import names
from deuteron.model.errors import BadRequest, NotFound, bad_request
from deuteron.resources.kinds import NETWORK, PORT, ROUTER, SUBNET
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import binding, status, subports
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.routers import attached, checks
from deuteron.resources.sharing import grants
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def add(ctx: Context, router: Record, body: Json) -> Json:
    _require_a_name(body)
    if len(body) > 1:
        raise bad_request("router", "Cannot specify both subnet-id and port-id")
    if "port_id" in body:
        port, subnets = _add_port(ctx, router, records.lock(ctx, PORT, body["port_id"]))
    else:
        subnet = references.get(ctx, SUBNET, body["subnet_id"], router.project_id)
        port, subnets = _add_subnet(ctx, router, subnet)
    return _changed(ctx, router, port, subnets)


def remove(ctx: Context, router: Record, body: Json) -> Json:
    _require_a_name(body)
    port, subnet_id = _interface(ctx, router, body), body.get("subnet_id")
    subnets = attached.subnets(ctx, [port])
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
        port_rules.readdress(ctx.elevated(), port, [{"subnet_id": subnet.id} for subnet in kept])
    else:
        port_rules.remove(ctx, port)
    return _changed(ctx, router, port, removed)


def _require_a_name(body: Json) -> None:
    if not body:
        raise bad_request("router", "Either subnet_id or port_id must be specified")


def _interface(ctx: Context, router: Record, body: Json) -> Record:
    if port_id := body.get("port_id"):
        found = [port for port in attached.interfaces(ctx, router) if port.id == port_id]
        missing = "RouterInterfaceNotFound", f"does not have an interface with id {port_id}"
    else:
        subnet = records.get(ctx, SUBNET, body["subnet_id"])
        nearby = (
            port
            for port in attached.interfaces(ctx, router)
            if port.network_id == subnet.network_id
        )
        found = [p for p in nearby if any(s.id == subnet.id for s in attached.subnets(ctx, [p]))]
        missing = "RouterInterfaceNotFoundForSubnet", f"has no interface on subnet {subnet.id}"
    if not found:
        raise NotFound(missing[0], f"Router {router.id} {missing[1]}")
    return found[0]


def _add_subnet(ctx: Context, router: Record, subnet: Record) -> tuple[Record, list[Record]]:
    if subnet.gateway_ip is None:
        raise bad_request("router", "Subnet for router interface must have a gateway IP")
    if not _may_route_for(ctx, subnet):
        raise bad_request(
            "router",
            f"Cannot add interface to router because subnet {subnet.id} is not owned by "
            "project making the request",
        )
    checks.check_addable(ctx, router, [subnet])
    gateway, ctx = {"subnet_id": subnet.id, "ip_address": subnet.gateway_ip}, ctx.elevated()
    # All IPv6 subnets of a network share one port, whose advertisements name them all.
    if subnet.ip_version == 6 and (shared := _ipv6_port(ctx, router, subnet.network_id)):
        kept = [{"subnet_id": other.id} for other in attached.subnets(ctx, [shared])]
        port_rules.readdress(ctx, records.lock(ctx, PORT, shared.id), [*kept, gateway])
        return shared, [subnet]
    values = {"project_id": router.project_id, "network_id": subnet.network_id}
    port = port_rules.create(ctx, {**values, **_attached_to(router), "fixed_ips": [gateway]})
    return port, [subnet]


def _add_port(ctx: Context, router: Record, port: Record) -> tuple[Record, list[Record]]:
    if port.device_id:
        raise binding.in_use(port)
    if port.trunk_id:
        raise subports.in_use(port)
    if not references.may_use(ctx, PORT, port, router.project_id):
        raise port_rules.foreign_device(router.id)
    records.lock(ctx.elevated(), NETWORK, port.network_id)
    subnets = attached.subnets(ctx, [port])
    if not subnets:
        raise bad_request("router", "Router port must have at least one fixed IP")
    checks.check_addable(ctx, router, subnets)
    checks.check_one_ipv4_subnet(subnets)
    _check_addresses_are_the_callers(ctx, port, subnets)
    unbound = {
        "host": "",
        **binding.NOT_BOUND,
        **status.after_binding(ctx, port.id, binding.UNBOUND),
    }
    return records.change(ctx, PORT, port, {**_attached_to(router), **unbound}), subnets


def _attached_to(router: Record) -> Json:
    owner = names.ROUTER_INTERFACE_OWNERS[0]
    return {"router_id": router.id, "device_id": router.id, "device_owner": owner}


def _may_route_for(ctx: Context, subnet: Record) -> bool:
    project_id = ctx.caller.project_id
    is_own = ctx.caller.is_admin or subnet.project_id == project_id
    return is_own or grants.is_shared_with(ctx, subnet.network_id, project_id)


def _check_addresses_are_the_callers(ctx: Context, port: Record, subnets: Sequence[Record]) -> None:
    """On another project's subnet, a router may have only an address that anyone could get."""
    for row in ctx.tx.select(t.port_addresses.c.port_id, [port.id]):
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


def _ipv6_port(ctx: Context, router: Record, network_id: str) -> Record | None:
    nearby = (port for port in attached.interfaces(ctx, router) if port.network_id == network_id)
    return next(
        (p for p in nearby if any(s.ip_version == 6 for s in attached.subnets(ctx, [p]))), None
    )


def _changed(ctx: Context, router: Record, port: Record, subnets: Sequence[Record]) -> Json:
    records.change(ctx, ROUTER, router, also=["interfaces"])
    ids = [subnet.id for subnet in subnets]
    return {
        "id": router.id,
        "project_id": port.project_id,
        "port_id": port.id,
        "network_id": port.network_id,
        "subnet_id": ids[-1] if ids else None,
        "subnet_ids": ids,
    }
