"""The two mechanism drivers, and the switches of the `[genericswitch:NAME]` sections."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import Options
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.plugins import Plugin, Plugins

BARE_METAL_PLUGIN = Plugin()
FLAT_PLUGIN = Plugin(mechanism_drivers=["baremetal"], includes=[BARE_METAL_PLUGIN], has_agents=True)
SWITCH_PLUGIN = Plugin(mechanism_drivers=["genericswitch"], includes=[BARE_METAL_PLUGIN])

DEVICE_CLASSES = "generic_switch.devices"
_PREFIX = "genericswitch:"
_LONGEST_NAME = 150


@dataclass(frozen=True)
class Switch:
    name: str
    # The whole section, with its passwords.
    section: Mapping[str, str] = field(repr=False)

    def carries(self, physical_network: str | None) -> bool:
        listed = p.words(self.section.get("ngs_physical_networks", ""))
        return not listed or physical_network in listed

    def allows(self, what: str, value: object) -> bool:
        listed = self.section.get(f"ngs_allowed_{what}")
        return listed is None or str(value) in map(str.strip, listed.split(","))


@dataclass(frozen=True)
class Switches:
    by_name: Mapping[str, Switch] = field(default_factory=dict)

    def find(self, mac: str, name: str) -> Switch | None:
        with_mac = (
            s
            for s in self.by_name.values()
            if mac and s.section.get("ngs_mac_address", "").lower() == mac.lower()
        )
        return next(with_mac, self.by_name.get(name.lower()))


def _read_switches(files: ConfigFiles, _none: Switches) -> Switches:
    if SWITCH_PLUGIN.mechanism_drivers[0] not in files.read(Plugins).mechanism_drivers:
        return Switches({})
    if not (device_types := entry_points(group=DEVICE_CLASSES).names):
        reason = "genericswitch needs the extra `switches`: pip install 'deuteron[switches]'"
        raise files.refusal("ml2", "mechanism_drivers", reason)
    sections = files.sections(_PREFIX)
    for name, section in sections.items():
        with files.blaming(_PREFIX + name, "device_type"):
            if len(name) > _LONGEST_NAME:
                raise ValueError(f"a switch's name has at most {_LONGEST_NAME} characters")
            p.one_of(*sorted(device_types))(section.get("device_type", ""))
    return Switches({name: Switch(name, section) for name, section in sections.items()})


OPTIONS = Options(Switches, _read_switches)
