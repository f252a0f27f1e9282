"""Creates, changes and deletes port forwardings. The floating IP's row is their lock."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

import sqlalchemy as sa

from deuteron.core.errors import BadRequest, Conflict, bad_request
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources import records, references, usage
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.floating_ips import attachments
from deuteron.features.floating_ips import service as floating_ip_service
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ids import RouterId
from deuteron.features.port_forwarding.tables import FORWARDING, FORWARDING_KEY, PortForwarding
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.subnets.tables import SUBNET, PortAddress

# Each port of a range is a load balancer in OVN.
MOST_PORTS = 16384
QUOTA = "forwarded_port"
COUNT_PORTS = usage.count_by(
    sa.select(sa.func.sum(PortForwarding.external_high - PortForwarding.external_low + 1))
    .join_from(PortForwarding.table, FloatingIp.table)
    .where(FloatingIp.project_id == sa.bindparam("project"))
)

_FORWARDINGS = Aspect("a floating IP's port forwardings")


class ForwardingRequest(TypedDict, total=False):
    external_port: int | None
    internal_port: int | None
    external_port_range: tuple[int, int] | None
    internal_port_range: tuple[int, int] | None


def create(ctx: Context, request: ForwardingRequest) -> PortForwarding:
    forwarding = with_request(PortForwarding(), request)
    for side, low in ("external", forwarding.external_low), ("internal", forwarding.internal_low):
        if not low:
            raise _bad(f"Either {side}_port or {side}_port_range must be given")
    _check_and_attach(ctx, forwarding, 0)
    _mark(ctx, forwarding)
    return records.add(ctx, FORWARDING, forwarding)


def update(ctx: Context, forwarding: PortForwarding, request: ForwardingRequest) -> None:
    _check_and_attach(ctx, wanted := with_request(forwarding, request), len(forwarding.external))
    if records.change(ctx, FORWARDING, forwarding, wanted) is not forwarding:
        _mark(ctx, forwarding, wanted)


def delete(ctx: Context, forwarding: PortForwarding) -> None:
    floating_ip = records.lock(ctx.elevated(), FLOATING_IP, forwarding.floatingip_id)
    records.remove(ctx, FORWARDING, forwarding)
    _mark(ctx, forwarding)
    is_last = not ctx.tx.select(PortForwarding.floatingip_id, [floating_ip.id])
    wanted = attachments.detached(floating_ip) if is_last else floating_ip
    attachments.store(ctx, RowChange(floating_ip, wanted, also=[_FORWARDINGS]))


def with_request(forwarding: PortForwarding, request: ForwardingRequest) -> PortForwarding:
    forwarding = forwarding.updated_from(request)
    if span := _span(request.get("external_port_range"), request.get("external_port")):
        forwarding = replace(forwarding, external_low=span[0], external_high=span[1])
    if span := _span(request.get("internal_port_range"), request.get("internal_port")):
        forwarding = replace(forwarding, internal_low=span[0], internal_high=span[1])
    return forwarding


def _span(given: tuple[int, int] | None, single: int | None) -> tuple[int, int] | None:
    return given or ((single, single) if single else None)


def _mark(ctx: Context, *versions: PortForwarding) -> None:
    ctx.tx.marked.update(FORWARDING_KEY.key(id_) for row in versions for id_ in row.balancer_ids())


def _check_and_attach(ctx: Context, forwarding: PortForwarding, former_ports: int) -> None:
    if len(forwarding.internal) not in (1, len(forwarding.external)):
        raise _bad(
            "Invalid ranges of internal and/or external ports. "
            "The relation between internal and external ports must be N-N or 1-N"
        )
    if len(forwarding.external) > MOST_PORTS:
        raise _bad(f"A range has at most {MOST_PORTS} ports")
    floating_ip = records.get(ctx, FLOATING_IP, forwarding.floatingip_id)
    if (more := len(forwarding.external) - former_ports) > 0:
        usage.require_room(ctx, QUOTA, floating_ip.project_id, more=more)
    port = references.lock(ctx, PORT, forwarding.internal_port_id, floating_ip.project_id)
    address = forwarding.internal_ip_address
    for rival in _rivals(forwarding, ctx.tx.select(PortForwarding.internal_port_id, [port.id])):
        if rival.internal_ip_address == address:
            _refuse_collision("internal", forwarding.internal, rival.internal)
    for rival in _rivals(forwarding, ctx.tx.select(PortForwarding.floatingip_id, [floating_ip.id])):
        _refuse_collision("external", forwarding.external, rival.external)
    for other in ctx.tx.select(FloatingIp.port_id, [port.id]):
        raise Conflict(
            "PortHasBindingFloatingIP",
            f"Cannot create port forwarding to floating IP {other.floating_ip_address} "
            f"({other.id}) with port {port.id} using fixed IP {address}, as that port already "
            "has a binding floating IP.",
        )
    if floating_ip.port_id:
        raise floating_ip_service.already_associated(floating_ip, port.id, address)
    routed = replace(floating_ip, router_id=_router(ctx, floating_ip, port, address))
    attachments.store(ctx, RowChange(floating_ip, routed, also=[_FORWARDINGS]))


def _rivals(forwarding: PortForwarding, others: Iterable[PortForwarding]) -> list[PortForwarding]:
    return [o for o in others if o.id != forwarding.id and o.protocol == forwarding.protocol]


def _refuse_collision(side: str, ours: range, theirs: range) -> None:
    if ours[0] <= theirs[-1] and theirs[0] <= ours[-1]:
        raise _bad(
            f"There is a port collision with the {side}_port_range. The following ranges "
            f"collide: {theirs[0]}:{theirs[-1]} and {ours[0]}:{ours[-1]}"
        )


def _router(ctx: Context, floating_ip: FloatingIp, port: Port, address: str) -> RouterId:
    held = ctx.tx.select(PortAddress.port_id, [port.id])
    subnet_id = next((row.subnet_id for row in held if row.ip_address == address), None)
    if subnet_id is None or ":" in address:
        raise _bad(f"Requested internal IP address {address} is no IPv4 address of port {port.id}")
    subnet = records.get(ctx.elevated(), SUBNET, subnet_id)
    network_id = floating_ip.floating_network_id
    if (router_id := attachments.router_between(ctx, subnet, network_id)) is None:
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
