from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.options import option


@dataclass(frozen=True)
class NatOptions(RowOptions):
    stateless_nat_enabled: bool = option("ovn", p.boolean, False)
    """If true, OVN translates floating IPs without connection tracking."""
