"""Decides whether a host's SR-IOV cards can take a port."""

from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
from deuteron.resources.sriov import registry

VIRTUAL_FUNCTION = "hw_veb"
# A whole card. No agent sees it, so nobody reports it up.
PHYSICAL_FUNCTION = "hostdev_physical"
VIF_TYPES = (VIRTUAL_FUNCTION, PHYSICAL_FUNCTION)


def is_for_a_card(ctx: Context, vnic_type: str, profile: Json) -> bool:
    is_offloaded = "switchdev" in profile.get("capabilities", ())
    return vnic_type in ctx.settings.peers.sriov_vnic_types and not is_offloaded


def bind(ctx: Context, port: Json) -> Json | str:
    """The binding's columns, or why there can be none."""
    host, is_whole = port["host"], port["vnic_type"] == "direct-physical"
    carriers = [s for s in segments.for_port(ctx, port) if s.network_type in ("flat", "vlan")]
    if not carriers:
        return "SR-IOV needs a flat or VLAN segment"
    if not is_whole:
        if (agent := registry.on_host(ctx, host)) is None:
            return f"host {host} has no SR-IOV agent"
        if not registry.is_alive(ctx, agent):
            return f"the SR-IOV agent of host {host} is dead"
        missing = " or ".join(segment.physical_network for segment in carriers)
        carriers = [each for each in carriers if each.physical_network in registry.physnets(agent)]
        if not carriers:
            return f"host {host} has no SR-IOV card on physical network {missing}"
    return {
        "vif_type": PHYSICAL_FUNCTION if is_whole else VIRTUAL_FUNCTION,
        "vif_details": {
            "port_filter": False,
            "connectivity": "l2",
            "vlan": str(carriers[0].segmentation_id or 0),
            "bound_drivers": {"0": "sriovnicswitch"},
        },
        "segment_id": carriers[0].id,
        "bound_at": ctx.tx.now,
    }
