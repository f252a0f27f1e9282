from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin

PVLAN_PLUGIN = Plugin(["pvlan", "PVLANPlugin"])


@dataclass(frozen=True)
class PvlanOptions(RowOptions):
    has_pvlan: bool = option(
        "DEFAULT", p.names_any(*PVLAN_PLUGIN.service_plugins), False, "service_plugins"
    )
