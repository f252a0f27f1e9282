"""Which of Neutron's service plug-ins and ML2 drivers the files turn on."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from deuteron.core.config import parsers
from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import Option, option
from deuteron.core.registry import Registry


@dataclass(frozen=True)
class Plugins:
    """What Neutron would load. It turns features on; what we lack is named or refused."""

    core_plugin: str = option(
        "DEFAULT", p.one_of("ml2", "neutron.plugins.ml2.plugin.Ml2Plugin"), "ml2"
    )
    """Only ML2 is supported. Any other value stops the start."""
    ipam_driver: str = option("DEFAULT", p.one_of("internal"), "internal")
    """Only Deuteron's own address allocation is supported. Any other value stops the start."""
    mechanism_drivers: tuple[str, ...] = option("ml2", p.words, ("ovn",))
    """The drivers that bind ports, from the [list of plug-ins](#plug-ins). Any other name stops the
    start."""
    service_plugins: tuple[str, ...] = option("DEFAULT", p.words, ())
    """The optional services to turn on, from the [list of plug-ins](#plug-ins). Any other name gets
    a warning."""
    extension_drivers: tuple[str, ...] = option("ml2", p.words, ())
    """The optional fields of networks and ports to turn on, from the [list of plug-ins](#plug-ins).
    Any other name gets a warning."""
    resource_request_groups: bool = option("deuteron", p.boolean, True)
    """If true, a port's `resource_request` has request groups, which Nova understands since Xena.
    If false, it has the older form."""
    enable_security_group: bool = option("securitygroup", p.only(True), True)
    """Security groups are always on. False stops the start."""
    logical_switch_per_vlan_segment: bool = option("ovn", p.only(False), False)
    """A network always has one logical switch. True stops the start."""


@dataclass(frozen=True, eq=False)
class Plugin:
    """It is on if the files have any of its names."""

    service_plugins: Sequence[str] = ()
    extension_drivers: Sequence[str] = ()
    # Others that it turns on too.
    includes: Sequence["Plugin"] = ()
    # An option in [deuteron] that turns it off when it is false.
    switch: str = ""
    mechanism_drivers: Sequence[str] = ()
    # Its agents report over the bus.
    has_agents: bool = False


# What `core` does in any case.
_BUILT_IN = Plugin(
    ["tag", "timestamp", "revisions"],
    ["tag_ports_during_bulk_creation"],
    mechanism_drivers=["ovn", "sriovnicswitch", "logger"],
)


def chosen(
    files: ConfigFiles, asked: Plugins, registry: Registry
) -> tuple[frozenset[Plugin], list[str]]:
    """Those that are on, and a warning for each kind of name of which some are unknown."""
    known = (_BUILT_IN, *registry.all(Plugin))
    on, warnings = set[Plugin](), []
    for title, given, offered in (
        ("Service plug-ins", asked.service_plugins, {k: k.service_plugins for k in known}),
        ("Extension drivers", asked.extension_drivers, {k: k.extension_drivers for k in known}),
    ):
        # Older files name a plug-in by its class.
        short = {name: name.rpartition(".")[2] for name in given}
        on |= {plugin for plugin, its in offered.items() if set(its) & set(short.values())}
        every_name = [name for its in offered.values() for name in its]
        if missing := [name for name in given if short[name] not in every_name]:
            named = ", ".join(_with_hint(name, every_name) for name in missing)
            warnings.append(f"{title} not supported, so not advertised: {named}")
    # Without its driver, no port of some kind could be bound.
    with files.blaming("ml2", "mechanism_drivers"):
        p.some_of(*(name for each in known for name in each.mechanism_drivers))(
            ",".join(asked.mechanism_drivers)
        )
    on |= {each for each in known if set(each.mechanism_drivers) & set(asked.mechanism_drivers)}
    on |= {included for plugin in on for included in plugin.includes}
    switches = {each: Option("deuteron", (each.switch,), parsers.boolean) for each in known}
    off = {each for each in known if each.switch and files.value(switches[each]) is False}
    return frozenset(on - off), warnings


def _with_hint(name: str, known: Iterable[str]) -> str:
    alike = difflib.get_close_matches(name, known, n=1, cutoff=0.85)
    return f"{name} (did you mean {alike[0]}?)" if alike else name
