from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import Options, RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class RouterOptions:
    enable_snat_by_default: bool = option("DEFAULT", p.boolean, True)
    enable_default_route_ecmp: bool = option("DEFAULT", p.boolean, False)
    enable_default_route_bfd: bool = option("DEFAULT", p.boolean, False)
    ovn_l3_scheduler: str = option("ovn", p.one_of("leastloaded", "chance"), "leastloaded")
    chassis_grace: float = option("deuteron", p.seconds, 10.0)


@dataclass(frozen=True)
class LogicalRouterOptions(RowOptions):
    mac_binding_age_threshold: int = option("ovn", p.integer(0), 300)
    mac_binding_removal_limit: int = option("ovn_nb_global", p.integer(0), 0)
    enable_distributed_floating_ip: bool = option("ovn", p.boolean, False)
    ovn_router_indirect_snat: bool = option("ovn", p.boolean, True)
    ha_failover_strategy: str = option(
        "ovn", p.one_of("normal", "aggressive", "conservative", "manual"), "normal"
    )
    bfd_min_rx: int = option("ovn", p.integer(1), 1000)
    bfd_min_tx: int = option("ovn", p.integer(1), 100)
    bfd_mult: int = option("ovn", p.integer(1, 255), 3)


def _check_providers(files: ConfigFiles, values: RouterOptions) -> RouterOptions:
    with files.blaming("service_providers", "service_provider"):
        for provider in files.every_value("service_providers", "service_provider"):
            p.ovn_provider(provider)
    return values


OPTIONS = (Options(RouterOptions, _check_providers), Options(LogicalRouterOptions))
