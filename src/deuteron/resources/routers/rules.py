from deuteron.model import names
from deuteron.model.errors import Conflict, bad_request
from deuteron.resources.kinds import NETWORK, PORT, ROUTER
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.routers import interfaces
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def create(ctx: Context, values: Json) -> Record:
    router = records.add(ctx, ROUTER, {**values, "enable_snat": True})
    if values["external_gateway_info"]:
        update(ctx, router, {"external_gateway_info": values["external_gateway_info"]})
    return router


def update(ctx: Context, router: Record, values: Json) -> None:
    if "external_gateway_info" not in values:
        records.change(ctx, ROUTER, router, values)
        return
    wanted = values["external_gateway_info"] or {}
    old = records.lock(ctx.elevated(), PORT, router.gw_port_id) if router.gw_port_id else None
    new = _gateway_port(ctx, router, old, wanted) if wanted else None
    gateway = {"gw_port_id": new and new.id, "enable_snat": wanted.get("enable_snat", True)}
    records.change(ctx, ROUTER, router, {**values, **gateway})
    if old and old is not new:
        port_rules.remove(ctx, old)


def delete(ctx: Context, router: Record) -> None:
    if attached := interfaces.ports_of(ctx, router):
        ids = ", ".join(port.id for port in attached)
        raise Conflict("RouterInUse", f"Router {router.id} has ports still attached: {ids}")
    records.remove(ctx, ROUTER, router)
    if router.gw_port_id:
        port_rules.remove(ctx, records.lock(ctx.elevated(), PORT, router.gw_port_id))


def _gateway_port(ctx: Context, router: Record, old: Record | None, wanted: Json) -> Record:
    network = records.lock(ctx, NETWORK, wanted["network_id"])
    if not network.external:
        raise bad_request("router", f"Network {network.id} is not an external network")
    subnets = ctx.tx.select(t.subnets.c.network_id, [network.id])
    fixed_ips = wanted.get("external_fixed_ips") or None
    for address in (entry.get("ip_address") for entry in fixed_ips or ()):
        if address and address in (subnet.gateway_ip for subnet in subnets):
            raise bad_request("router", f"External IP {address} is the same as the gateway IP")
    if old and old.network_id == network.id:
        if fixed_ips:
            port_rules.readdress(ctx.elevated(), old, fixed_ips)
        return old
    interfaces.check_overlap(interfaces.subnets_of(ctx, interfaces.ports_of(ctx, router)), subnets)
    # It belongs to no project, so that the router's owner cannot edit it.
    owner = {"project_id": "", "device_id": router.id, "device_owner": names.ROUTER_GATEWAY_OWNER}
    values = {**owner, "network_id": network.id, "fixed_ips": fixed_ips}
    return port_rules.create(ctx.elevated(), values, free=True)
