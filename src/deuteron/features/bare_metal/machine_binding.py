"""Decides whether a bare metal port can be connected: through its switches, or else as it is."""

from dataclasses import replace

from deuteron.core.config.plugins import Plugin
from deuteron.core.resources.context import Context
from deuteron.features.agents import bus_agents
from deuteron.features.bare_metal import wiring
from deuteron.features.bare_metal.nodes import NODES
from deuteron.features.bare_metal.options import BARE_METAL_PLUGIN, FLAT_PLUGIN, SWITCH_PLUGIN
from deuteron.features.bare_metal.wiring import CannotWire
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import binding, related
from deuteron.features.ports.tables import Port


def bind(ctx: Context, port: Port) -> Port | None:
    if not (port.vnic_type == "baremetal" and port.is_external and ctx.has(BARE_METAL_PLUGIN)):
        return None
    reasons = []
    for plugin, choose in (SWITCH_PLUGIN, _through_switches), (FLAT_PLUGIN, _as_it_is):
        try:
            if ctx.has(plugin):
                return _bound(ctx, port, choose(ctx, port), plugin)
        except CannotWire as error:
            reasons.append(str(error))
            # Otherwise it would be ACTIVE while its switch keeps it on some other VLAN.
            if wiring.names_a_switch(ctx, port):
                break
    return binding.refused(port, "; ".join(reasons), f"on host {port.host}")


def is_on_switches(port: Port) -> bool:
    return (
        port.vif_type == binding.BARE_METAL
        and SWITCH_PLUGIN.mechanism_drivers[0] in port.vif_details.get("bound_drivers", {}).values()
    )


def _through_switches(ctx: Context, port: Port) -> Segment:
    return wiring.of_port(ctx, port).segment


def _as_it_is(ctx: Context, port: Port) -> Segment:
    if (node := NODES.on_host(ctx, port.host)) is None:
        raise CannotWire(f"ironic-neutron-agent has not reported node {port.host}")
    if not bus_agents.is_alive(ctx, node):
        raise CannotWire(f"ironic-neutron-agent no longer reports node {port.host}")
    for segment in related.possible_segments(ctx, port):
        if segment.network_type == "flat" and segment.physical_network in NODES.physnets(node):
            return segment
    raise CannotWire(f"its network has no flat segment on a physical network of node {port.host}")


def _bound(ctx: Context, port: Port, segment: Segment, by: Plugin) -> Port:
    details = {"connectivity": "l2"} if by is FLAT_PLUGIN else {}
    return replace(
        port,
        vif_type=binding.BARE_METAL,
        vif_details={**details, "bound_drivers": {"0": by.mechanism_drivers[0]}},
        segment_id=segment.id,
        bound_at=ctx.tx.now,
    )
