from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin


@dataclass(frozen=True)
class DnsOptions(RowOptions):
    dns_records_ovn_owned: bool = option("ovn", p.boolean, False)
    """If true, OVN treats its DNS records as complete. It then answers a query for a known name
    itself, even if it has no address of that IP version. Older releases of OVN ignore this."""


# Each includes those before it.
DNS_PLUGIN = Plugin(extension_drivers=["dns"])
PORT_DOMAINS_PLUGIN = Plugin(extension_drivers=["dns_domain_ports"], includes=[DNS_PLUGIN])
PUBLISH_FIXED_IP_PLUGIN = Plugin(
    extension_drivers=["subnet_dns_publish_fixed_ip"], includes=[DNS_PLUGIN, PORT_DOMAINS_PLUGIN]
)
DOMAIN_KEYWORDS_PLUGIN = Plugin(
    extension_drivers=["dns_domain_keywords"],
    includes=[DNS_PLUGIN, PORT_DOMAINS_PLUGIN, PUBLISH_FIXED_IP_PLUGIN],
)

PLUGINS = (DNS_PLUGIN, PORT_DOMAINS_PLUGIN, PUBLISH_FIXED_IP_PLUGIN, DOMAIN_KEYWORDS_PLUGIN)
