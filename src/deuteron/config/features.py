"""Which of Neutron's plug-ins and extension drivers turn which optional feature on."""

import difflib
from collections.abc import Iterable
from enum import StrEnum, auto

from deuteron.config.settings import Plugins


class Feature(StrEnum):
    PORT_FORWARDING = auto()
    TRUNKS = auto()
    QOS = auto()
    REQUEST_GROUPS = auto()
    PLACEMENT = auto()
    SEGMENTS = auto()
    LOGS = auto()
    PVLAN = auto()
    DNS = auto()
    DNS_OF_PORTS = auto()
    DNS_OF_SUBNETS = auto()
    DNS_KEYWORDS = auto()
    DEVICE_PROFILE = auto()
    HARDWARE_OFFLOAD = auto()
    NUMA = auto()
    TRUSTED = auto()
    UPLINK_STATUS = auto()


# None: it is always on.
_SERVICE_PLUGINS: dict[str, Feature | None] = {
    **dict.fromkeys(("ovn-router", "OVNL3RouterPlugin", "flavors", "auto_allocate")),
    **dict.fromkeys(("network_segment_range", "network_ip_availability")),
    **dict.fromkeys(("tag", "timestamp", "revisions")),
    **dict.fromkeys(("port_forwarding", "PortForwardingPlugin"), Feature.PORT_FORWARDING),
    **dict.fromkeys(("trunk", "TrunkPlugin"), Feature.TRUNKS),
    **dict.fromkeys(("qos", "QoSPlugin"), Feature.QOS),
    **dict.fromkeys(("placement", "PlacementReportPlugin"), Feature.PLACEMENT),
    **dict.fromkeys(("segments", "Plugin"), Feature.SEGMENTS),
    **dict.fromkeys(("log", "LoggingPlugin"), Feature.LOGS),
    **dict.fromkeys(("pvlan", "PVLANPlugin"), Feature.PVLAN),
}
_EXTENSION_DRIVERS: dict[str, Feature | None] = {
    **dict.fromkeys(("port_security", "tag_ports_during_bulk_creation", "qos")),
    "dns": Feature.DNS,
    "dns_domain_ports": Feature.DNS_OF_PORTS,
    "subnet_dns_publish_fixed_ip": Feature.DNS_OF_SUBNETS,
    "dns_domain_keywords": Feature.DNS_KEYWORDS,
    "port_device_profile": Feature.DEVICE_PROFILE,
    "port_hardware_offload_type": Feature.HARDWARE_OFFLOAD,
    "port_numa_affinity_policy": Feature.NUMA,
    "port_trusted": Feature.TRUSTED,
    "uplink_status_propagation": Feature.UPLINK_STATUS,
    "uplink_status_propagation_updatable": Feature.UPLINK_STATUS,
}
# Each includes those before it.
_DNS = (Feature.DNS, Feature.DNS_OF_PORTS, Feature.DNS_OF_SUBNETS, Feature.DNS_KEYWORDS)


def chosen(plugins: Plugins) -> tuple[frozenset[str], list[str]]:
    """The features, and a warning for each kind of plug-in of which some are unknown."""
    features, warnings = set(), []
    for kind, asked, known in (
        ("Service plug-ins", plugins.service_plugins, _SERVICE_PLUGINS),
        ("Extension drivers", plugins.extension_drivers, _EXTENSION_DRIVERS),
    ):
        # Older files name a plug-in by its class.
        short = {name: name.rpartition(".")[2] for name in asked}
        features |= {feature for name in short.values() if (feature := known.get(name))}
        if missing := [name for name in asked if short[name] not in known]:
            named = ", ".join(_with_hint(name, known) for name in missing)
            warnings.append(f"{kind} not supported, so not advertised: {named}")
    for index, feature in enumerate(_DNS):
        features.update(_DNS[:index] if feature in features else ())
    if Feature.QOS in features and plugins.resource_request_groups:
        features.add(Feature.REQUEST_GROUPS)
    return frozenset(features), warnings


def _with_hint(name: str, known: Iterable[str]) -> str:
    alike = difflib.get_close_matches(name, known, n=1, cutoff=0.85)
    return f"{name} (did you mean {alike[0]}?)" if alike else name
