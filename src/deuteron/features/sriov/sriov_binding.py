"""Decides whether a host's SR-IOV cards can take a port."""

from dataclasses import replace

from deuteron.core.resources.context import Context
from deuteron.features.agents import bus_agents
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import binding, related
from deuteron.features.ports.tables import Port
from deuteron.features.sriov.nic_agents import NIC_AGENTS


def is_for_a_card(ctx: Context, port: Port) -> bool:
    is_offloaded = "switchdev" in port.profile.get("capabilities", ())
    return port.vnic_type in ctx.settings.integrations.sriov_vnic_types and not is_offloaded


def bind(ctx: Context, port: Port) -> Port | None:
    if not is_for_a_card(ctx, port):
        return None
    is_whole = port.vnic_type == "direct-physical"
    segment = _segment(ctx, port, needs_agent=not is_whole)
    if isinstance(segment, str):
        return binding.refused(port, segment, f"on host {port.host}")
    return replace(
        port,
        vif_type=binding.PHYSICAL_FUNCTION if is_whole else binding.VIRTUAL_FUNCTION,
        vif_details={
            "port_filter": False,
            "connectivity": "l2",
            "vlan": str(segment.segmentation_id or 0),
            "bound_drivers": {"0": "sriovnicswitch"},
        },
        segment_id=segment.id,
        bound_at=ctx.tx.now,
    )


def _segment(ctx: Context, port: Port, *, needs_agent: bool) -> Segment | str:
    """Or else the reason why the host reaches none."""
    possible = related.possible_segments(ctx, port)
    if not (carriers := [each for each in possible if each.network_type in ("flat", "vlan")]):
        return "SR-IOV needs a flat or VLAN segment"
    if not needs_agent:
        return carriers[0]
    if (agent := NIC_AGENTS.on_host(ctx, port.host)) is None:
        return f"host {port.host} has no SR-IOV agent"
    if not bus_agents.is_alive(ctx, agent):
        return f"the SR-IOV agent of host {port.host} is dead"
    for segment in carriers:
        if segment.physical_network in NIC_AGENTS.physnets(agent):
            return segment
    missing = " or ".join(str(segment.physical_network) for segment in carriers)
    return f"host {port.host} has no SR-IOV card on physical network {missing}"
