from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import Options, RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class RouterOptions:
    enable_snat_by_default: bool = option("DEFAULT", p.boolean, True)
    """The `enable_snat` of a router's gateway, if the request does not set it."""
    enable_default_route_ecmp: bool = option("DEFAULT", p.boolean, False)
    """The default for new routers. If true, a router with several gateways has a default route
    through each."""
    enable_default_route_bfd: bool = option("DEFAULT", p.boolean, False)
    """The default for new routers. If true, BFD watches the next hop of each default route."""
    ovn_l3_scheduler: str = option("ovn", p.one_of("leastloaded", "chance"), "leastloaded")
    """How a router's gateway hosts are chosen: those with the fewest routers, or at random. See
    [Gateways](gateways.md)."""
    chassis_grace: float = option("deuteron", p.seconds, 10.0)
    """Seconds for which a chassis that is missing from the Southbound database keeps its routers.
    This prevents moves while that database is rebuilt."""


@dataclass(frozen=True)
class LogicalRouterOptions(RowOptions):
    mac_binding_age_threshold: int = option("ovn", p.integer(0), 300)
    """Seconds after which a router forgets a neighbour's MAC address. With 0, it never does."""
    mac_binding_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    """The most expired neighbours that OVN removes in one transaction. With 0, there is no
    limit."""
    enable_distributed_floating_ip: bool = option("ovn", p.boolean, False)
    """If true, a floating IP's traffic leaves from its server's own host, not from the gateway
    host. Every compute host must then reach the external network."""
    ovn_router_indirect_snat: bool = option("ovn", p.boolean, True)
    """If true, a router's SNAT covers every source address, including networks behind other
    routers. If false, it covers only the router's own subnets, and a floating IP cannot name a
    `router_id`."""
    ha_failover_strategy: str = option(
        "ovn", p.one_of("normal", "aggressive", "conservative", "manual"), "normal"
    )
    """The BFD timers with which hosts detect a dead gateway. As `bfd_min_rx`, `bfd_min_tx` and
    `bfd_mult`, `normal` is 1000, 100 and 3; `aggressive` is 500, 100 and 3; and `conservative` is
    1000, 100 and 6. `manual` uses those three options."""
    bfd_min_rx: int = option("ovn", p.integer(1), 1000)
    """The shortest interval, in milliseconds, at which a host accepts BFD packets. It applies only
    with `ha_failover_strategy = manual`."""
    bfd_min_tx: int = option("ovn", p.integer(1), 100)
    """The shortest interval, in milliseconds, at which a host sends BFD packets. It applies only
    with `ha_failover_strategy = manual`."""
    bfd_mult: int = option("ovn", p.integer(1, 255), 3)
    """How many BFD packets may be missed before a host counts as dead. It applies only with
    `ha_failover_strategy = manual`."""


def _check_providers(files: ConfigFiles, values: RouterOptions) -> RouterOptions:
    with files.blaming("service_providers", "service_provider"):
        for provider in files.every_value("service_providers", "service_provider"):
            p.ovn_provider(provider)
    return values


OPTIONS = (Options(RouterOptions, _check_providers), Options(LogicalRouterOptions))
