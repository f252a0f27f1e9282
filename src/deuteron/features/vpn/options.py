from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin

VPN_PLUGIN = Plugin(["ovn-vpnaas", "VPNOVNDriverPlugin"])


@dataclass(frozen=True)
class VpnOptions:
    allow_automatic_vpnagent_failover: bool = option("DEFAULT", p.boolean, True)
    """If true, the VPNs of a dead agent move to a living one. If false, they stay until an operator
    moves them."""
