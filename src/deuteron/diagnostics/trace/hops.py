"""Follows one packet through OVN, and tells each step in the API's terms."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import ip_address, ip_network
from typing import Any

import msgspec

from deuteron.core import names
from deuteron.core.diagnostics import lookup
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.findings import Finding, State, broken, ok
from deuteron.core.ovn.tables import NAT
from deuteron.core.ovsdb.replica import Row
from deuteron.core.resources.context import Context
from deuteron.diagnostics import members
from deuteron.diagnostics.trace import ends, verdicts
from deuteron.diagnostics.trace.packets import Entry, Packet
from deuteron.diagnostics.trace.program import Pipeline, Program
from deuteron.features.firewalls.explain import verdict as firewall_verdict
from deuteron.features.firewalls.ovn import decision_of
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import NetworkId, PortId
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import ROUTER, ROUTER_KEY, Router

FIREWALL = "firewall"
# More than any packet's visits to connection tracking.
NEW, KNOWN = ["new"] * 32, ["est,rpl"] * 32
_MOST_ROUTERS = 16
# Steps that may be about an operator's firewall, or about hosts.
_OPERATORS = (FIREWALL, "tunnel")


class Step(Finding, frozen=True):
    # The port or the router at which the packet is. None: outside, or in another project.
    resource_id: str | None = None


@dataclass
class Hops:
    context: DiagnosticContext
    program: Program
    # As it is now, after any NAT.
    packet: Packet
    # The project whose member asks. None: an admin does.
    viewer: str | None = None
    steps: list[Step] = field(default_factory=list)
    # The project of the port or the router at which the packet is.
    owner: str | None = None
    # That port or router.
    place: Port | Router | None = None
    # It goes to another project's load balancer, which the sender's own switch may apply.
    is_hidden: bool = False
    # OVN's rules stop the packet itself, and not only its reply.
    is_dropped: bool = False
    # The hosts of the gateways that it has crossed.
    gateway_hosts: list[str] = field(default_factory=list)
    # Where it has met a load balancer with several members: how to go on, and those members.
    fork: tuple[Entry, list[tuple[str, int]]] | None = None
    # The ports whose security groups let it through without keeping state.
    stateless: set[str] = field(default_factory=set)
    # The ports whose firewall groups have judged it.
    firewalled: set[str] = field(default_factory=set)
    # The port at which it has ended, if it is still in the cloud.
    receiver: Port | None = None
    # The switch port by which it left the sender's network, or was delivered on it.
    first_stop: str | None = None

    @property
    def is_stopped(self) -> bool:
        return any(step.state is State.BROKEN for step in self.steps)

    def tell(self, name: str, finding: Finding) -> None:
        is_seen = self.place and self.viewer in (None, self.place.project_id)
        where: dict[str, Any] = {"resource_id": self.place.id if self.place and is_seen else None}
        finding = msgspec.structs.replace(finding, name=name)
        is_others = self.owner not in (None, self.viewer) or (self.is_hidden and name != "egress")
        if self.viewer is not None and is_others:
            finding, where = members.of_another_project(finding), {}
        elif self.viewer is not None and (name in _OPERATORS or finding.cause == "foreign_acl"):
            finding = members.without_details(finding)
        # A step of the reply keeps its own place.
        self.steps.append(Step(**where | msgspec.structs.asdict(finding)))

    def of(self, packet: Packet) -> "Hops":
        """Another packet's, for the same viewer."""
        return Hops(self.context, self.program, packet, self.viewer)

    def to_member(self, address: str, port: int) -> "Hops":
        """A copy without steps, for the way from the load balancer on."""
        packet = replace(self.packet, target=ip_address(address), target_port=port)
        copies: dict[str, Any] = {
            name: getattr(self, name).copy()
            for name in ("stateless", "firewalled", "gateway_hosts")
        }
        return replace(self, packet=packet, steps=[], fork=None, **copies)

    async def send(self, sender: ends.End, wanted: ends.End, states: Sequence[str] = NEW) -> None:
        port = sender.port
        try:
            entry = await self.context.read_as(
                # A reply from outside is no member's choice.
                None if port or self.packet.is_reply else self.viewer,
                lambda c: (
                    ends.from_port(c, port, wanted.address)
                    if port
                    else ends.from_outside(c, wanted)
                ),
            )
        except ends.NoWay as error:
            self.tell("route", broken("no_route", str(error), error.advice))
        else:
            await self.travel(entry, states)

    async def travel(self, entry: Entry, states: Sequence[str]) -> None:
        """ovn-trace stops where a router would ask for a MAC. We answer, and go on from there."""
        for _ in range(_MOST_ROUTERS):
            async for last in self._main_line(await self.program.run(entry, self.packet, states)):
                await self._pass(last)
                if self.is_stopped:
                    return
            if last.backends[1:]:
                await self._stop_at_balancer(entry, last)
                return
            if not last.is_unresolved:
                await self._end(last)
                return
            try:
                entry = await self._hand_on(last)
            except ends.NoWay as error:
                self.tell("router", broken("no_route", str(error), "Check the router's routes."))
                return
        self.tell("router", broken("loop", "the routers pass it round", "Check their routes."))

    async def _stop_at_balancer(self, entry: Entry, last: Pipeline) -> None:
        """Even a packet that a switch has balanced is addressed to the router."""
        port = await self._port(last.inport)
        if not last.inport.startswith(names.ROUTER_PORT_PREFIX):
            near = await self.context.read(
                lambda ctx: ctx.tx.select(Port.network_id, [NetworkId(entry.datapath_id)])
            )
            port = next((p for p in near if p.mac_address == entry.target_mac), None)
        if not (port and port.router_id):
            advice = "Add the load balancer's subnet to a router."
            self.tell("balancer", broken("no_route", "no router leads to its members", advice))
            return
        way_in = names.ROUTER_PORT_PREFIX + port.id
        self.first_stop = self.first_stop or port.id
        self.fork = Entry(port.router_id, way_in, entry.source_mac, port.mac_address), last.backends

    async def _main_line(self, pipelines: list[Pipeline]) -> AsyncIterator[Pipeline]:
        """A switch floods what it has no port for. The target's copy counts, or else the wire's."""
        for number, pipeline in enumerate(pipelines):
            copies = pipelines[number:]
            if pipeline.outport and copies[1:] and copies[1].outport:
                holders = await self.context.read(lambda c: ends.holders_of(c, self.packet.target))
                own = [copy for copy in copies if copy.outport in {port.id for port in holders}]
                for copy in (own or [copy for copy in copies if copy.output == "localnet"])[:1]:
                    yield copy
                return
            yield pipeline

    async def _port(self, name: str | None) -> Port | None:
        port_id = PortId((name or "").removeprefix(names.ROUTER_PORT_PREFIX))
        rows = await self.context.read(lambda ctx: ctx.tx.select(Port.id, [port_id]))
        return rows[0] if rows else None

    async def _pass(self, pipeline: Pipeline) -> None:
        port = await self._port(pipeline.outport or pipeline.inport)
        self.first_stop = self.first_stop or pipeline.outport
        if port and not port.router_id:
            self.owner, self.place = port.project_id, port
        if port and pipeline.inport.startswith(names.ROUTER_PORT_PREFIX) and not pipeline.outport:
            await self._enter_router(port, await self._port(pipeline.way_out))
        if len(pipeline.backends) == 1:
            self._translate("dst", *pipeline.backends[0])
        for end, address in pipeline.translations:
            self._translate(end, address)
        if port:
            for acl in verdicts.acls_of(self.context.nb, pipeline):
                await self._judge(acl, port, "ingress" if pipeline.outport else "egress")

    async def _judge(self, acl: Row, port: Port, direction: str) -> None:
        if decision := decision_of(acl):
            ask = partial(firewall_verdict, decision=decision, is_reply=self.packet.is_reply)
            self.tell(FIREWALL, await self.context.read(ask))
            self.firewalled.add(port.id)
            return
        judge = partial(verdicts.tell, acl=acl, port=port, direction=direction)
        self.tell(direction, await self.context.read(partial(judge, packet=self.packet)))
        if acl["action"] == "allow-stateless":
            self.stateless.add(port.id)

    async def _enter_router(self, way_in: Port, way_out: Port | None) -> None:
        router = await self.context.read(partial(lookup.named, kind=ROUTER, name=way_in.device_id))
        finding, self.owner, self.place = ok(lookup.label(router)), router.project_id, router
        for port in filter(None, (way_in, way_out)):
            is_gateway = port.device_owner == names.ROUTER_GATEWAY_OWNER
            host = self.context.sb.host_of_gateway(port.id) if is_gateway else None
            if host and not self._has_distributed_address(router.id):
                self.gateway_hosts.append(host)
            if is_gateway and not host:
                text = f"no host carries the gateway of {lookup.label(router)}"
                finding = broken(
                    "no_gateway_host", text, f"See `deuteron explain router {router.id}`."
                )
        self.tell("router", finding)

    def _has_distributed_address(self, router_id: str) -> bool:
        """Such a floating IP is translated on its port's own host."""
        ends_ = str(self.packet.source), str(self.packet.target)
        router = self.context.nb.find(ROUTER_KEY.anchor(router_id)) or {"nat": ()}
        rules = filter(None, map(self.context.nb.replica.tables[NAT].get, router["nat"]))
        return any(
            r["external_mac"] and {r["logical_ip"], r["external_ip"]} & {*ends_} for r in rules
        )

    def _translate(self, end: str, address: str, port: int | None = None) -> None:
        old, new = self.packet, ip_address(address)
        if end == "src":
            self.packet, text = replace(old, source=new), f"source {old.source} becomes {new}"
        elif port:
            self.packet = replace(old, target=new, target_port=port)
            text = f"{old.target} port {old.target_port} is forwarded to {new} port {port}"
        else:
            self.packet, text = replace(old, target=new), f"target {old.target} becomes {new}"
        if self.packet != old:
            self.tell("NAT", ok(text))

    async def _hand_on(self, pipeline: Pipeline) -> Entry:
        if (port := await self._port(pipeline.way_out)) is None:
            raise ends.NoWay(f"it leaves by {pipeline.way_out}, which is not ours", "")
        if port.device_owner == names.ROUTER_GATEWAY_OWNER:
            floating = await self.context.read(partial(self._floating_source, gateway=port))
            if address := floating or self._shared_source(port):
                self._translate("src", address)
        hop = ip_address(pipeline.next_hop or self.packet.target)
        is_target = hop == self.packet.target
        return await self.context.read(lambda c: ends.towards(c, port, hop, is_target=is_target))

    def _floating_source(self, ctx: Context, gateway: Port) -> str | None:
        wanted = gateway.network_id, str(self.packet.source)
        rows = ctx.tx.select(FloatingIp.router_id, [gateway.router_id])
        found = (row for row in rows if (row.floating_network_id, row.fixed_ip_address) == wanted)
        return next((row.floating_ip_address for row in found), None)

    def _shared_source(self, gateway: Port) -> str | None:
        owned = self.context.nb.owned_by(ROUTER_KEY.key(gateway.device_id))
        rules = (row for row_id, row in owned if row_id.table == NAT)
        found = (r for r in rules if self.packet.source in ip_network(r["logical_ip"]))
        return next((rule["external_ip"] for rule in found), None)

    async def _end(self, last: Pipeline) -> None:
        port = await self._port(last.outport or last.inport)
        if last.answers_ping:
            self.receiver = port
        elif last.output in (None, "patch", "l3gateway"):
            self.tell(*verdicts.of_a_drop(last, port, self.packet))
        elif last.output == "localnet":
            find = partial(
                ends.beyond_the_wire, localnet=last.outport or "", address=self.packet.target
            )
            self.receiver = await self.context.read(find)
            self.owner = self.receiver.project_id if self.receiver else self.owner
        else:
            self.receiver = port
