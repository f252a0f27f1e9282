from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin


@dataclass(frozen=True)
class PortOptions:
    max_allowed_address_pair: int = option("DEFAULT", p.integer(0), 10)
    """The most allowed address pairs on one port."""
    ovs_create_tap: bool = option("ovn", p.boolean, True)
    """The value of `ovs_create_tap` in ports' `binding:vif_details`. If true, Nova has os-vif
    create a guest's tap device, in place of libvirt."""
    vhost_sock_dir: str = option("ovn", str, "/var/run/openvswitch")
    """The directory on compute hosts for the sockets of vhost-user ports."""


@dataclass(frozen=True)
class SwitchPortOptions(RowOptions):
    ovn_metadata_enabled: bool = option("ovn", p.boolean, False)
    """If true, each network gets a metadata port, and guests get a route to it. Without that, the
    metadata agent cannot serve them."""
    live_migration_activation_strategy: str = option("ovn", p.one_of("rarp", ""), "rarp")
    """With `rarp`, a migrating port stays blocked on its new host until the guest announces itself
    there. An empty value turns that off. It never applies to vhost-user ports."""


DEVICE_PROFILE_PLUGIN = Plugin(extension_drivers=["port_device_profile"])
HARDWARE_OFFLOAD_PLUGIN = Plugin(extension_drivers=["port_hardware_offload_type"])
NUMA_PLUGIN = Plugin(extension_drivers=["port_numa_affinity_policy"])
TRUSTED_PLUGIN = Plugin(extension_drivers=["port_trusted"])
UPLINK_STATUS_PLUGIN = Plugin(
    extension_drivers=["uplink_status_propagation", "uplink_status_propagation_updatable"]
)

PLUGINS = (
    Plugin(extension_drivers=["port_security"]),
    DEVICE_PROFILE_PLUGIN,
    HARDWARE_OFFLOAD_PLUGIN,
    NUMA_PLUGIN,
    TRUSTED_PLUGIN,
    UPLINK_STATUS_PLUGIN,
)
