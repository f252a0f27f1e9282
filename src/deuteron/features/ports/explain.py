"""A port's links from SQL to its status."""

import contextlib
import json
from dataclasses import dataclass, field

from deuteron.core import names
from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.findings import Finding, broken, ok, skipped
from deuteron.core.hosts import Host
from deuteron.core.ovn.southbound import PORT_BINDING
from deuteron.core.ovsdb.replica import Row
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.networks import segments
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports import binding, status
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT_KEY, Port, ProvisioningBlock
from deuteron.features.subnets.tables import PortAddress

UNSEEN = "OVN does not see a port on such a card"

_ON_NO_HOST = ("localport", "vtep")
_BIND_AGAIN = "Then update the port, or boot the server again."


def is_unseen(port: Port) -> bool:
    """It is on a card, and no host answers for it as for an external port."""
    return port.vif_type in binding.OUTSIDE_VIF_TYPES and not port.is_external


@dataclass
class PortLinks:
    context: DiagnosticContext
    port: Port
    # Its rows, once those links have been looked at.
    _in_nb: Row = field(default_factory=lambda: {"type": "", "up": None, "options": {}})
    _in_sb: Row = field(default_factory=dict)

    @property
    def type(self) -> str:

        return str(self._in_nb["type"])

    @property
    def _host(self) -> str:
        return str(self.port.card_host or self.port.host)

    @property
    def _is_outside_ovn(self) -> bool:
        return bool(self.port.is_external or self.port.vif_type in binding.OUTSIDE_VIF_TYPES)

    def stored(self, ctx: Context) -> Finding:
        port, at = self.port, chain.created_at(self.port)
        if not port.admin_state_up:
            advice = f"Run `openstack port set --enable {port.id}`."
            return broken("admin_down", "admin_state_up is false", advice, at)
        addresses = [row.ip_address for row in ctx.tx.select(PortAddress.port_id, [port.id])]
        return ok(f"{port.mac_address}, {listed(addresses) or 'no address'}", at)

    async def northbound(self) -> Finding:
        own, network = PORT_KEY.key(self.port.id), NETWORK_KEY.key(self.port.network_id)
        finding = await chain.in_northbound(self.context, own, network)
        self._in_nb = self.context.nb.find(PORT_KEY.anchor(self.port.id)) or self._in_nb
        return finding

    async def bound(self) -> Finding:
        if self.type in ("virtual", *_ON_NO_HOST):
            return skipped(f"a {self.type} port is bound to no host")
        if self.port.is_subport:
            return skipped(f"it is VLAN {self.port.trunk_tag} of its trunk's parent")
        if not self.port.host:
            advice = "Attach it to a server: Nova then names the host."
            return broken("unbound", "binding:host_id names no host", advice)
        return await outage_of(self.context.south) or await self.context.read(self._binding)

    def _binding(self, ctx: Context) -> Finding:
        port = self.port
        needs_chassis = not self._is_outside_ovn and (port.is_bound or port.vnic_type == "normal")
        if needs_chassis and (fault := self._host_fault(ctx)):
            return fault
        if not port.is_bound:
            text = f"the binding was refused: {port.binding_refusal}"
            return broken("binding_failed", text, f"See that this no longer holds. {_BIND_AGAIN}")
        moving = f", migrating to {port.migrating_to}" if port.migrating_to else ""
        return ok(f"{port.vif_type} on {port.host}{moving}", port.bound_at)

    def _host_fault(self, ctx: Context) -> Finding | None:
        """As things are now, which may be long after the binding."""
        name, then = self._host, "" if self.port.is_bound else f" {_BIND_AGAIN}"
        if (host := ctx.hosts.by_name.get(name)) is None:
            short = name.partition(".")[0].lower()
            alike = [h.name for h in ctx.hosts.all() if h.name.partition(".")[0].lower() == short]
            return broken(
                "no_chassis",
                f"OVN has no chassis for host {name}" + (f", only for {alike[0]}" if alike else ""),
                "Start ovn-controller there, and make external_ids:hostname in its Open vSwitch "
                f"the name that Nova uses.{then}",
            )
        if not ctx.is_alive(host):
            return broken(
                "dead_chassis",
                f"ovn-controller on {name} does not answer",
                f"Start it, and see that it reaches the Southbound database.{then}",
                host.answered_at,
            )
        physnets = [s.physical_network for s in segments.of_network(ctx, self.port.network_id)]
        if physnets and not {None, *host.physnets} & set(physnets):
            return broken(
                "missing_physnet",
                f"{name} has no bridge for physical network {' or '.join(map(str, physnets))}",
                f"Add it to external_ids:ovn-bridge-mappings in that host's Open vSwitch.{then}",
            )
        return None

    async def southbound(self) -> Finding:
        context, where = self.context, [("logical_port", "==", self.port.id)]
        if outage := await outage_of(context.south):
            return outage
        rows = await context.south.select(PORT_BINDING, where, ("options", "up", "tunnel_key"))
        if not rows:
            return chain.northd_behind("ovn-northd has made no Port_Binding for it")
        (self._in_sb,) = rows
        asked, passed = (
            row["options"].get("requested-chassis") for row in (self._in_nb, self._in_sb)
        )
        if not self.type and asked != passed:
            return chain.northd_behind(f"ovn-northd has not passed on that it belongs on {asked}")
        return ok(f"Port_Binding with tunnel key {self._in_sb['tunnel_key']}")

    def claimed(self) -> Finding:
        port, host = self.port, self.context.sb.host_with_port(self.port.id)
        if self.type in _ON_NO_HOST:
            return skipped(f"no host claims a {self.type} port")
        if is_unseen(port):
            return skipped(UNSEEN)
        if host is None:
            return self._unclaimed(self.context.hosts.view().by_name.get(self._host))
        is_here = self._host in (
            host,
            *(c["hostname"] for c in self.context.sb.other_chassis(port.id)),
        )
        if not (self.type or is_here):
            advice = f"Unplug it there, and see that ovn-controller runs on {self._host}."
            return broken("wrong_host", f"{host} holds it, not {self._host}", advice)
        if not (self.type or self._in_sb["up"]):
            return broken(
                "flows_missing",
                f"{host} has claimed it, but has not installed its flows",
                "If it stays so, see that ovs-vswitchd runs there, and read ovn-controller's log.",
            )
        return ok(f"by ovn-controller on {host}", port.up_at)

    def _unclaimed(self, host: Host | None) -> Finding:
        if self.type == "virtual":
            advice = "Configure the address in one of its parents, which must announce it by ARP."
            return broken("not_announced", "none of its parents has announced the address", advice)
        if self.type == "external":
            advice = (
                "Give a host with its physical network `enable-chassis-as-extport-host` or "
                "`enable-chassis-as-gw` in ovn-cms-options."
            )
            return broken("no_external_host", "no host answers its DHCP requests", advice)
        # Anybody who can write to SB may have left anything there.
        with contextlib.suppress(ValueError, LookupError, TypeError):
            cause, text = json.loads(host.notes[names.MISPLUGGED_KEY] if host else "")[self.port.id]
            advice = (
                f"Plug the device into the integration bridge with iface-id={self.port.id}; "
                "a hard reboot of the server does that."
            )
            return broken(str(cause), f"on {self._host}, {text}", advice)
        return broken(
            "not_plugged",
            f"no interface on {self._host} has its id as iface-id",
            "See that the server runs, and read nova-compute's log on that host.",
        )

    def status(self, ctx: Context) -> Finding:
        port = self.port
        if self.type and not port.is_external:
            return skipped(f"the status of a {self.type} port says nothing")
        for hooks in ctx.registered(PortHooks):
            if hooks.wiring_fault and (finding := hooks.wiring_fault(ctx, port)):
                return finding
        if port.status == status.ACTIVE:
            return ok("no provisioning block is left: ACTIVE", port.up_at)
        blocks = {row.entity for row in ctx.tx.select(ProvisioningBlock.port_id, [port.id])}
        if others := sorted(blocks - {status.L2}) or (self._is_outside_ovn and sorted(blocks)):
            advice = f"See that the agent for {port.vnic_type} ports runs on {port.host}."
            return broken("blocked", f"it waits for the block {listed(others)}", advice)
        if not self._in_nb["up"]:
            return chain.northd_behind("it is up in SB, and ovn-northd has not said so in NB")
        return broken(
            "not_observed",
            "it is up in OVN, and still DOWN in SQL",
            "If it stays so, no server has the maintenance role; `deuteron doctor` tells.",
        )
