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
    """The network types that may be used: `local`, `flat`, `vlan`, `geneve` and `vxlan`. OVN has no
    GRE networks, so `gre` is skipped."""
    project_network_types: tuple[str, ...] = option(
        "ml2",
        _network_types,
        ("local",),
        "project_network_types",
        "tenant_network_types",
    )
    """The types for a network that is created without one. The first type with a free segment id is
    used, and `flat` and `gre` are skipped. Most clouds need `geneve`."""
    external_network_type: str = option("ml2", p.one_of(*NETWORK_TYPES), "")
    """The type for an external network that is created without one. Without it,
    `project_network_types` applies."""
    global_physnet_mtu: int = option("DEFAULT", p.integer(576, 65535), 1500)
    """The MTU of the physical networks. Flat and VLAN networks get this MTU, and tunnelled networks
    get it less the tunnel's headers."""
    path_mtu: int = option("ml2", p.integer(0, 65535), 0)
    """The MTU of the path between hosts, if it is lower than `global_physnet_mtu`. It limits only
    tunnelled networks. With 0, it sets no limit."""
    physical_network_mtus: Mapping[str, int] = option("ml2", p.physnet_mtus, {})
    """The MTUs of physical networks that carry less than `global_physnet_mtu`, as in
    `physnet1:1400,physnet2:1450`."""
    overlay_ip_version: str = option("ml2", p.one_of("4", "6"), "4")
    """The IP version of the tunnels between hosts. IPv6 lowers a tunnelled network's MTU by 20 more
    bytes."""
    flat_networks: tuple[str, ...] = option("ml2_type_flat", p.words, ("*",))
    """The physical networks that may have a flat network. `*` allows any, and an empty value allows
    none."""
    network_vlan_ranges: Mapping[str, tuple[Range, ...]] = option(
        "ml2_type_vlan", p.vlan_ranges, {}
    )
    """The physical networks for VLANs, and the VLAN ids that are allocated on each, as in
    `physnet1:100:199,physnet2`. A name without a range stands for 1 to 4094."""
    geneve_ranges: tuple[Range, ...] = option("ml2_type_geneve", p.vni_ranges, (), "vni_ranges")
    """The segment ids that are allocated to Geneve networks, as in `1:65535`."""
    vxlan_ranges: tuple[Range, ...] = option("ml2_type_vxlan", p.vni_ranges, (), "vni_ranges")
    """The segment ids that are allocated to VXLAN networks, as in `1:4095`."""
    max_header_size: int = option(
        "ml2_type_geneve", p.integer(_MIN_GENEVE_HEADER, 300), _MIN_GENEVE_HEADER
    )
    """The bytes that a Geneve network's MTU leaves for the tunnel's headers, besides the outer IP
    header. OVN needs at least 38."""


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
    """The availability zones of networks and routers that have no `availability_zone_hints`. They
    decide which hosts carry gateways and external ports."""
    ignore_lsp_down: bool = option("ovn_nb_global", p.boolean, False)
    """If true, OVN answers ARP and neighbour discovery for ports that are down."""
    fdb_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    """The most expired learned MAC addresses that OVN removes in one transaction. With 0, there is
    no limit."""
    localnet_learn_fdb: bool = option("ovn", p.boolean, False)
    """If true, OVN learns MAC addresses from the physical network, so that it floods fewer
    packets."""
    fdb_age_threshold: int = option("ovn", p.integer(0), 300)
    """Seconds after which OVN forgets a MAC address that it has learned on a provider network. With
    0, it never does."""
    broadcast_arps_to_all_routers: bool = option("ovn", p.boolean, True)
    """If true, ARP requests on an external network reach all of its routers. False lightens the
    load on a network with many routers, but they then miss gratuitous ARPs."""
    igmp_snooping_enable: bool = option("ovs", p.boolean, False)
    """If true, OVN sends multicast traffic only to the ports that have joined its group."""
    igmp_flood: bool = option("ovs", p.boolean, False)
    """If true, multicast traffic always goes out to the physical network, despite IGMP snooping."""
    igmp_flood_reports: bool = option("ovs", p.boolean, True)
    """If true, IGMP reports go out to the physical network, so that its switches learn of guests'
    groups."""
    igmp_flood_unregistered: bool = option("ovs", p.boolean, False)
    """If true, traffic for a multicast group that nobody has joined goes to all ports, despite IGMP
    snooping."""


OPTIONS = (Options(SegmentOptions, _check), Options(SwitchOptions))
# Segments are a resource of their own, and networks can be routed.
SEGMENTS_PLUGIN = Plugin(["segments", "Plugin"])
