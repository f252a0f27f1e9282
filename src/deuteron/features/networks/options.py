from collections.abc import Mapping
from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import Options, RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.parsers import Range
from deuteron.core.config.plugins import Plugin

NETWORK_TYPES = ("local", "flat", "vlan", "geneve", "vxlan")


def _network_types(text: str) -> tuple[str, ...]:
    """Neutron starts with `gre` in these lists, although OVN cannot carry such a network."""
    return tuple(name for name in p.some_of(*NETWORK_TYPES, "gre")(text) if name != "gre")


# OVN's Geneve header with its option takes 38 bytes.
_MIN_GENEVE_HEADER = 38


@dataclass(frozen=True)
class SegmentOptions:
    type_drivers: tuple[str, ...] = option("ml2", _network_types, NETWORK_TYPES)
    project_network_types: tuple[str, ...] = option(
        "ml2",
        _network_types,
        ("local",),
        "project_network_types",
        "tenant_network_types",
    )
    external_network_type: str = option("ml2", p.one_of(*NETWORK_TYPES), "")
    global_physnet_mtu: int = option("DEFAULT", p.integer(576, 65535), 1500)
    path_mtu: int = option("ml2", p.integer(0, 65535), 0)
    physical_network_mtus: Mapping[str, int] = option("ml2", p.physnet_mtus, {})
    overlay_ip_version: str = option("ml2", p.one_of("4", "6"), "4")
    flat_networks: tuple[str, ...] = option("ml2_type_flat", p.words, ("*",))
    network_vlan_ranges: Mapping[str, tuple[Range, ...]] = option(
        "ml2_type_vlan", p.vlan_ranges, {}
    )
    geneve_ranges: tuple[Range, ...] = option("ml2_type_geneve", p.vni_ranges, (), "vni_ranges")
    vxlan_ranges: tuple[Range, ...] = option("ml2_type_vxlan", p.vni_ranges, (), "vni_ranges")
    max_header_size: int = option(
        "ml2_type_geneve", p.integer(_MIN_GENEVE_HEADER, 300), _MIN_GENEVE_HEADER
    )


def _check(files: ConfigFiles, options: SegmentOptions) -> SegmentOptions:
    chosen = {
        "project_network_types": options.project_network_types,
        "external_network_type": (options.external_network_type,),
    }
    for name, network_types in chosen.items():
        for network_type in filter(None, network_types):
            if network_type not in options.type_drivers:
                raise files.refusal("ml2", name, f"{network_type} is not in type_drivers")
    return options


@dataclass(frozen=True)
class SwitchOptions(RowOptions):
    default_availability_zones: tuple[str, ...] = option("DEFAULT", p.words, ())
    ignore_lsp_down: bool = option("ovn_nb_global", p.boolean, False)
    fdb_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    localnet_learn_fdb: bool = option("ovn", p.boolean, False)
    fdb_age_threshold: int = option("ovn", p.integer(0), 300)
    broadcast_arps_to_all_routers: bool = option("ovn", p.boolean, True)
    igmp_snooping_enable: bool = option("ovs", p.boolean, False)
    igmp_flood: bool = option("ovs", p.boolean, False)
    igmp_flood_reports: bool = option("ovs", p.boolean, True)
    igmp_flood_unregistered: bool = option("ovs", p.boolean, False)


OPTIONS = (Options(SegmentOptions, _check), Options(SwitchOptions))
# Segments are a resource of their own, and networks can be routed.
SEGMENTS_PLUGIN = Plugin(["segments", "Plugin"])
