"""Which of Placement, Ironic and the message bus the files ask for."""

import importlib.util
import socket
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from deuteron.core.config import bus, keystone
from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin, Plugins
from deuteron.core.config.services import Nova

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter

SRIOV_VNIC_TYPES = ("direct", "macvtap", "direct-physical", "accelerator-direct")

_NOTIFICATIONS = "oslo_messaging_notifications"


@dataclass(frozen=True)
class _Switches:
    rpc_workers: int | None = option("DEFAULT", p.integer(0), None)
    """With 0, the server does not answer SR-IOV or bare metal agents on the message bus. Other
    values make no difference."""
    notification_driver: str = option(_NOTIFICATIONS, str, "noop", "driver")
    """Where notifications go: `messagingv2`, `messaging`, `log` or `noop`. To use several drivers,
    repeat the option. Any but `noop` needs the extra `rpc`."""
    tells_ironic: bool = option("ironic", p.boolean, False, "enable_notifications")
    """If true, Ironic is told when a bare metal port is bound, unbound or deleted. It requires
    `auth_type` in this section."""
    prohibited: tuple[str, ...] = option(
        "sriov_driver", p.some_of(*SRIOV_VNIC_TYPES), (), "vnic_type_prohibit_list"
    )
    """The values of `binding:vnic_type` that are not bound to SR-IOV cards."""


@dataclass(frozen=True)
class Placement:
    region_name: str = option("placement", str, "")
    """The region of Placement's endpoint in Keystone's catalog."""
    endpoint_type: str = option("placement", p.interface, "public", "endpoint_type", "interface")
    """The interface of Placement's endpoint in the catalog: `public`, `internal` or `admin`."""
    tunnel_device: str = option("ml2", str, "rp_tunnelled", "tunnelled_network_rp_name")
    """The device name that stands for tunnelled networks in a host's
    `resource_provider_bandwidths`."""
    interval: float = option("DEFAULT", p.seconds, 2.0, "send_events_interval")
    """Seconds between two updates of Placement. Events for Nova are sent at once, whatever this
    says."""


@dataclass(frozen=True)
class _Ironic:
    region_name: str = option("ironic", str, "")
    """The region of Ironic's endpoint in Keystone's catalog."""
    endpoint_override: str = option("ironic", str, "")
    """Ironic's URL. Without it, the URL comes from Keystone's catalog."""
    interfaces: tuple[str, ...] = option(
        "ironic", p.interfaces, ("public",), "valid_interfaces", "interface"
    )
    """The interfaces of Ironic's endpoint to look for in the catalog, the preferred one first."""


@dataclass(frozen=True)
class _Identity:
    host: str = option("DEFAULT", str, "")
    """This server's name on the message bus, and in the publisher id of notifications. Without it,
    the machine's host name is used."""


@dataclass(frozen=True)
class Bus:
    # What oslo.messaging reads its own options from.
    conf: Any
    host: str


@dataclass(frozen=True)
class Integrations:
    placement: Placement
    # None: Placement hears nothing.
    placement_api: "Adapter | None"
    # Nova, for the aggregates of routed networks. None without Placement.
    aggregates_api: "Adapter | None"
    ironic_api: "Adapter | None"
    # Those that are bound to SR-IOV cards. Empty without that mechanism driver.
    sriov_vnic_types: frozenset[str]
    serves_agents: bool
    notifies: bool
    bus: Bus | None


def read(files: ConfigFiles, plugins: Plugins, enabled: Collection[Plugin]) -> Integrations:
    switches, placement = files.read(_Switches), files.read(Placement)
    has_sriov = "sriovnicswitch" in plugins.mechanism_drivers
    # A service plug-in's API works without its agents, so that alone asks for no bus.
    with_agents = [each for each in enabled if each.has_agents]
    has_agents = has_sriov or any(each.mechanism_drivers or _has_bus(files) for each in with_agents)
    serves_agents = has_agents and switches.rpc_workers != 0
    notifies = switches.notification_driver not in ("", "noop")
    if (serves_agents or notifies) and not importlib.util.find_spec("oslo_messaging"):
        has_driver = has_sriov or any(each.mechanism_drivers for each in with_agents)
        asking = ("ml2", "mechanism_drivers") if has_driver else ("DEFAULT", "service_plugins")
        culprit = asking if serves_agents else (_NOTIFICATIONS, "driver")
        raise files.refusal(*culprit, bus.LACKS_THE_EXTRA)
    placement_api = keystone.recipient(
        files,
        "placement",
        service_type="placement",
        interface=placement.endpoint_type,
        region_name=placement.region_name or None,
    )
    return Integrations(
        placement=placement,
        placement_api=placement_api,
        aggregates_api=keystone.compute_api(files, files.read(Nova)) if placement_api else None,
        ironic_api=_ironic_api(files) if switches.tells_ironic else None,
        sriov_vnic_types=frozenset(SRIOV_VNIC_TYPES if has_sriov else ()) - {*switches.prohibited},
        serves_agents=serves_agents,
        notifies=notifies,
        bus=_bus(files, serves_agents, notifies) if serves_agents or notifies else None,
    )


def _has_bus(files: ConfigFiles) -> bool:
    return bool(files.every_value("DEFAULT", "transport_url"))


def _ironic_api(files: ConfigFiles) -> "Adapter":
    ironic = files.read(_Ironic)
    api = keystone.recipient(
        files,
        "ironic",
        service_type="baremetal",
        interface=list(ironic.interfaces),
        region_name=ironic.region_name or None,
        endpoint_override=ironic.endpoint_override or None,
    )
    if api is None:
        raise files.refusal("ironic", "auth_type", "is required by enable_notifications")
    return api


def _bus(files: ConfigFiles, serves_agents: bool, notifies: bool) -> Bus:
    conf = bus.messaging_options(files)
    own = conf[_NOTIFICATIONS]
    if notifies:
        with files.blaming(_NOTIFICATIONS, "driver"):
            # One a line. oslo.messaging would take a list for an unknown name, and send nothing.
            for name in filter(None, own.driver):
                p.one_of("messaging", "messagingv2", "log", "noop")(name)
        bus.check_url(
            files, conf, _NOTIFICATIONS if own.transport_url else "DEFAULT", own.transport_url
        )
    if serves_agents:
        bus.check_url(files, conf, "DEFAULT", None)
    return Bus(conf, files.read(_Identity).host or socket.gethostname())
