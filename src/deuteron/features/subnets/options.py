from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.options import option


@dataclass(frozen=True)
class SubnetOptions:
    base_mac: str = option("DEFAULT", p.base_mac, "fa:16:3e:00:00:00")
    """Generated MAC addresses start with its first three octets, and with its fourth unless that is
    00. The rest is random."""
    max_dns_nameservers: int = option("DEFAULT", p.integer(0), 5)
    """The most name servers on one subnet."""
    max_subnet_host_routes: int = option("DEFAULT", p.integer(0), 20)
    """The most host routes on one subnet."""
