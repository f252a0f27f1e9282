"""Sends some ports of a floating IP to a fixed IP. The floating IP's row is the lock."""

from collections.abc import Iterable

from deuteron.model.errors import BadRequest, Conflict, bad_request
from deuteron.resources.floating import attachments, rules
from deuteron.resources.kinds import FLOATING_IP, FORWARDING, PORT, SUBNET
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.store import tables as t
from deuteron.store.transaction import Record

# Each port of a range is a load balancer in OVN.
MOST_PORTS = 16384

_SIDES = ("external", "internal")


def create(ctx: Context, values: Json) -> Record:
    forwarding = {**values, **_spans(values), "id": records.new_id()}
    for side in _SIDES:
        if f"{side}_low" not in forwarding:
            raise _bad(f"Either {side}_port or {side}_port_range must be given")
    _check(ctx, forwarding)
    return records.add(ctx, FORWARDING, forwarding)


def update(ctx: Context, forwarding: Record, values: Json) -> None:
    wanted = {**forwarding._asdict(), **values, **_spans(values)}
    _check(ctx, wanted)
    records.change(ctx, FORWARDING, forwarding, wanted)


def as_range(low: int, high: int) -> str:
    return f"{low}:{high}"


def _spans(values: Json) -> Json:
    columns = {}
    for side in _SIDES:
        one, span = values.get(f"{side}_port"), values.get(f"{side}_port_range")
        if span or one:
            columns[f"{side}_low"], columns[f"{side}_high"] = span or (one, one)
    return columns


def _check(ctx: Context, forwarding: Json) -> None:
    outside, inside = (forwarding[f"{side}_high"] - forwarding[f"{side}_low"] for side in _SIDES)
    if inside not in (0, outside):
        raise _bad(
            "Invalid ranges of internal and/or external ports. "
            "The relation between internal and external ports must be N-N or 1-N"
        )
    if outside >= MOST_PORTS:
        raise _bad(f"A range has at most {MOST_PORTS} ports")
    floating_ip = records.get(ctx, FLOATING_IP, forwarding["floatingip_id"])
    port = references.lock(ctx, PORT, forwarding["internal_port_id"], floating_ip.project_id)
    address = forwarding["internal_ip_address"]
    inward = ctx.tx.select(t.port_forwardings.c.internal_port_id, [port.id])
    _refuse_collision(
        forwarding, "internal", (o for o in inward if o.internal_ip_address == address)
    )
    _refuse_collision(
        forwarding, "external", ctx.tx.select(t.port_forwardings.c.floatingip_id, [floating_ip.id])
    )
    for other in ctx.tx.select(t.floatingips.c.port_id, [port.id]):
        raise Conflict(
            "PortHasBindingFloatingIP",
            f"Cannot create port forwarding to floating IP {other.floating_ip_address} "
            f"({other.id}) with port {port.id} using fixed IP {address}, as that port already "
            "has a binding floating IP.",
        )
    if floating_ip.port_id:
        raise rules.already_associated(floating_ip._asdict(), port.id, address)
    attachments.attach(
        ctx,
        floating_ip,
        {"router_id": _router(ctx, floating_ip, port, address)},
        ["port_forwardings"],
    )


def _refuse_collision(forwarding: Json, side: str, others: Iterable[Record]) -> None:
    low, high = forwarding[f"{side}_low"], forwarding[f"{side}_high"]
    for other in others:
        span = getattr(other, f"{side}_low"), getattr(other, f"{side}_high")
        is_rival = other.id != forwarding["id"] and other.protocol == forwarding["protocol"]
        if is_rival and low <= span[1] and span[0] <= high:
            raise _bad(
                f"There is a port collision with the {side}_port_range. "
                f"The following ranges collide: {as_range(*span)} and {as_range(low, high)}"
            )


def _router(ctx: Context, floating_ip: Record, port: Record, address: str) -> str:
    held = ctx.tx.select(t.port_addresses.c.port_id, [port.id])
    subnet_id = next((row.subnet_id for row in held if row.ip_address == address), None)
    if subnet_id is None or ":" in address:
        raise _bad(f"Requested internal IP address {address} is no IPv4 address of port {port.id}")
    subnet = records.get(ctx.elevated(), SUBNET, subnet_id)
    network_id = floating_ip.floating_network_id
    if (router_id := attachments.way_out(ctx, subnet, network_id)) is None:
        raise _bad(
            f"External network {network_id} is not reachable from subnet {subnet_id}. Cannot set "
            f"Port forwarding for port {port.id} with Floating IP {floating_ip.id}"
        )
    if floating_ip.router_id not in (None, router_id):
        raise _bad(
            f"The Floating IP {floating_ip.id} had been set on router {floating_ip.router_id}, "
            f"the internal Neutron port {port.id} can not reach it"
        )
    return router_id


def _bad(reason: str) -> BadRequest:
    return bad_request("port_forwarding", reason)
