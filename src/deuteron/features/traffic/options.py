from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.plugins import Plugin, Plugins

METERING_PLUGIN = Plugin(["metering", "MeteringPlugin"])


@dataclass(frozen=True)
class CountingOptions(RowOptions):
    count_traffic: bool = option("deuteron", p.boolean, False)
    """Have the agents count traffic and keep logged flows; the `metering` plug-in implies it."""


@dataclass(frozen=True)
class CollectorOptions:
    traffic_report_interval: float = option("deuteron", p.seconds, 60.0)
    """Seconds between two collections of a host's traffic counts."""


def implied(files: ConfigFiles, given: CountingOptions) -> CountingOptions:
    named = {name.rpartition(".")[2] for name in files.read(Plugins).service_plugins}
    return CountingOptions(given.count_traffic or bool(named & {*METERING_PLUGIN.service_plugins}))
