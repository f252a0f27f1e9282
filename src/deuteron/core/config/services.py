"""The options for Nova and Designate."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.options import option


@dataclass(frozen=True)
class Nova:
    on_status_changes: bool = option(
        "DEFAULT", p.boolean, True, "notify_nova_on_port_status_changes"
    )
    """Whether Nova gets `network-vif-plugged` and `network-vif-unplugged` events. Without them,
    Nova waits in vain for a new server's ports. They also need `[nova] auth_type`."""
    on_data_changes: bool = option("DEFAULT", p.boolean, True, "notify_nova_on_port_data_changes")
    """Whether Nova gets `network-changed` and `network-vif-deleted` events, which keep its view of
    a server's addresses current. They also need `[nova] auth_type`."""
    region_name: str = option("nova", str, "")
    """The region of Nova's endpoint in Keystone's catalog."""
    endpoint_type: str = option("nova", p.interface, "public", "endpoint_type", "interface")
    """The interface of Nova's endpoint in the catalog: `public`, `internal` or `admin`."""


@dataclass(frozen=True)
class Designate:
    driver: str = option("DEFAULT", p.one_of("designate"), "", "external_dns_driver")
    """With `designate`, the DNS names of ports and floating IPs are published in Designate. That
    requires `url` and `auth_type` in `[designate]`."""
    url: str = option("designate", str, "")
    """Designate's URL, such as `https://dns.example:9001/v2`."""
    allow_reverse_dns_lookup: bool = option("designate", p.boolean, True)
    """If true, each published address also gets a PTR record."""
    ipv4_ptr_zone_prefix_size: int = option("designate", p.multiple_of(8, 24), 24)
    """The prefix length of the reverse zones for IPv4: 8, 16 or 24."""
    ipv6_ptr_zone_prefix_size: int = option("designate", p.multiple_of(4, 124), 120)
    """The prefix length of the reverse zones for IPv6: a multiple of 4, up to 124."""
    ptr_zone_email: str = option("designate", str, "")
    """The contact address of new reverse zones. Without it, it is `admin@` and the forward zone's
    name."""
