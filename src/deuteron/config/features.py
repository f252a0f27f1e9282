"""Which of Neutron's plug-ins and extension drivers turn which optional feature on."""

from enum import StrEnum, auto

from deuteron.config.settings import Plugins


class Feature(StrEnum):
    PORT_FORWARDING = auto()


# None: it is always on.
_SERVICE_PLUGINS: dict[str, Feature | None] = {
    **dict.fromkeys(("ovn-router", "OVNL3RouterPlugin", "flavors", "auto_allocate")),
    **dict.fromkeys(("network_segment_range", "network_ip_availability")),
    **dict.fromkeys(("tag", "timestamp", "revisions")),
    **dict.fromkeys(("port_forwarding", "PortForwardingPlugin"), Feature.PORT_FORWARDING),
}
_EXTENSION_DRIVERS: dict[str, Feature | None] = {
    **dict.fromkeys(("port_security", "tag_ports_during_bulk_creation")),
}


def chosen(plugins: Plugins) -> tuple[frozenset[str], list[str]]:
    """The features, and a notice for each kind of plug-in of which some are unknown."""
    features, notices = set(), []
    for kind, asked, known in (
        ("Service plug-ins", plugins.service_plugins, _SERVICE_PLUGINS),
        ("Extension drivers", plugins.extension_drivers, _EXTENSION_DRIVERS),
    ):
        # Older files name a plug-in by its class.
        short = {name: name.rpartition(".")[2] for name in asked}
        features |= {feature for name in short.values() if (feature := known.get(name))}
        if missing := [name for name in asked if short[name] not in known]:
            notices.append(f"{kind} not supported, so not advertised: {', '.join(missing)}")
    return frozenset(features), notices
