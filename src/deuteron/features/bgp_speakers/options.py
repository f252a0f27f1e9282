from dataclasses import dataclass

from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin

BGP_PLUGIN = Plugin(["bgp", "BgpPlugin"], has_agents=True)


@dataclass(frozen=True)
class SpeakerOptions:
    bgp_drscheduler_driver: str = option("DEFAULT", str, "")
    """If it names `StaticScheduler`, only an operator puts BGP speakers on agents."""
