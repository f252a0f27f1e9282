"""The options for Nova and Designate."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.options import option


@dataclass(frozen=True)
class Nova:
    on_status_changes: bool = option(
        "DEFAULT", p.boolean, True, "notify_nova_on_port_status_changes"
    )
    on_data_changes: bool = option("DEFAULT", p.boolean, True, "notify_nova_on_port_data_changes")
    region_name: str = option("nova", str, "")
    endpoint_type: str = option("nova", p.interface, "public", "endpoint_type", "interface")


@dataclass(frozen=True)
class Designate:
    driver: str = option("DEFAULT", p.one_of("designate"), "", "external_dns_driver")
    url: str = option("designate", str, "")
    allow_reverse_dns_lookup: bool = option("designate", p.boolean, True)
    ipv4_ptr_zone_prefix_size: int = option("designate", p.multiple_of(8, 24), 24)
    ipv6_ptr_zone_prefix_size: int = option("designate", p.multiple_of(4, 124), 120)
    ptr_zone_email: str = option("designate", str, "")
