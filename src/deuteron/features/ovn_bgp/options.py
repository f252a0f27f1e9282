from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin

OVN_BGP_PLUGIN = Plugin(["ovn-bgp", "BGPServicePlugin"])

_TABLE = p.integer(0, 2**32 - 1)
# The kernel's own: none, compat, default, main and local.
RESERVED_TABLES = (0, 252, 253, 254, 255)


@dataclass(frozen=True)
class OvnBgpOptions(RowOptions):
    has_ovn_bgp: bool = option(
        "DEFAULT", p.names_any(*OVN_BGP_PLUGIN.service_plugins), False, "service_plugins"
    )
    """With `ovn-bgp` among them, the provider network is routed to each host."""
    main_router_vrf_id: int = option("bgp", _TABLE, 42)
    """The routing table into which OVN puts the addresses that a host is to advertise."""
    chassis_router_vrf_id: int = option("bgp", _TABLE, 10)
    """The routing table from which OVN learns a host's routes to the outside."""
    bgp_maintain_vrf: bool = option("deuteron", p.boolean, True)
    """Whether OVN makes a VRF device for each of the two tables, which some kernels cannot."""


def check(files: ConfigFiles, values: OvnBgpOptions) -> OvnBgpOptions:
    if not values.has_ovn_bgp:
        return values
    for name in ("main_router_vrf_id", "chassis_router_vrf_id"):
        if (table := getattr(values, name)) in RESERVED_TABLES:
            raise files.refusal("bgp", name, f"routing table {table} is the kernel's own")
    if values.main_router_vrf_id == values.chassis_router_vrf_id:
        raise files.refusal("bgp", "chassis_router_vrf_id", "it equals main_router_vrf_id")
    return values
