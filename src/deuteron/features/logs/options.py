from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin

LOG_PLUGIN = Plugin(["log", "LoggingPlugin"])


@dataclass(frozen=True)
class LogOptions(RowOptions):
    log_rate_limit: int = option("network_log", p.integer(100), 100, "rate_limit")
    """The most packets a second that OVN logs. A stateless security group gets half of it for each
    direction."""
    log_burst_limit: int = option("network_log", p.integer(25), 25, "burst_limit")
    """How many packets OVN logs in a burst above `rate_limit`. A stateless security group gets half
    of it for each direction."""
    log_meter: str = option("network_log", p.meter_name, "acl_log_meter", "local_output_log_base")
    """The name of the OVN meter that enforces these limits. It does not name a file: packets appear
    in ovn-controller's log."""
