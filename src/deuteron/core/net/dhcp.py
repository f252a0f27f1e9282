"""Turns a port's extra DHCP options into OVN's.

northd pastes option values into logical flows as they are. So a value is either quoted as one
string or must consist of numbers and addresses: no user's text can become an action.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from typing import Any, NamedTuple

DISABLE = "dhcp_disabled"
ROUTES = "classless_static_route"
# Of one port.
MAX_OPTIONS = 100


def _parses_as(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            return "%" not in text and parse(text) is not None
        except ValueError:
            return False

    return accepts


def _bits(width: int) -> Callable[[str], bool]:
    number = re.compile(r"0|[1-9][0-9]{0,9}|0x[0-9A-Fa-f]{1,8}")
    return lambda text: bool(number.fullmatch(text)) and int(text, 0) < 2**width


def _is_mac(text: str) -> bool:
    return re.fullmatch(r"([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}", text) is not None


_IPV4, _IPV6, _PREFIX = map(_parses_as, (IPv4Address, IPv6Address, IPv4Network))


class _Option(NamedTuple):
    ovn_name: str
    spellings: tuple[str, ...]
    # Whether one value of a list is right. None: the option is text.
    accepts: Callable[[str], bool] | None
    is_list: bool = False


_OPTIONS = {
    4: (
        _Option("netmask", ("netmask", "1"), _IPV4, is_list=True),
        _Option("router", ("router", "3"), _IPV4, is_list=True),
        _Option("dns_server", ("dns-server", "6"), _IPV4, is_list=True),
        _Option("log_server", ("log-server", "7"), _IPV4, is_list=True),
        _Option("lpr_server", ("lpr-server", "9"), _IPV4, is_list=True),
        _Option("domain_name", ("domain-name", "15"), None),
        _Option("swap_server", ("swap-server", "16"), _IPV4, is_list=True),
        _Option("ip_forward_enable", ("ip-forward-enable", "19"), _bits(1)),
        _Option("policy_filter", ("policy-filter", "21"), _IPV4, is_list=True),
        _Option("default_ttl", ("default-ttl", "23"), _bits(8)),
        _Option("mtu", ("mtu", "26"), _bits(16)),
        _Option("router_discovery", ("router-discovery", "31"), _bits(1)),
        _Option("router_solicitation", ("router-solicitation", "32"), _IPV4, is_list=True),
        _Option("arp_cache_timeout", ("arp-timeout", "35"), _bits(32)),
        _Option("ethernet_encap", ("ethernet-encap", "36"), _bits(1)),
        _Option("tcp_ttl", ("tcp-ttl", "37"), _bits(8)),
        _Option("tcp_keepalive_interval", ("tcp-keepalive", "38"), _bits(32)),
        _Option("nis_server", ("nis-server", "41"), _IPV4, is_list=True),
        _Option("ntp_server", ("ntp-server", "42"), _IPV4, is_list=True),
        _Option("lease_time", ("lease-time", "51"), _bits(32)),
        # northd also uses it as the source address of its replies.
        _Option("server_id", ("server-id", "54"), _IPV4),
        _Option("T1", ("T1", "58"), _bits(32)),
        _Option("T2", ("T2", "59"), _bits(32)),
        _Option("tftp_server", ("tftp-server", "66"), None),
        _Option("bootfile_name", ("bootfile-name", "67"), None),
        _Option("bootfile_name_alt", ("bootfile-name-alt",), None),
        _Option("domain_search_list", ("domain-search", "119"), None),
        _Option(ROUTES, ("classless-static-route", "121"), _PREFIX, is_list=True),
        _Option("tftp_server_address", ("tftp-server-address", "150"), _IPV4, is_list=True),
        _Option("path_prefix", ("path-prefix", "210"), None),
        _Option(
            "ms_classless_static_route", ("ms-classless-static-route", "249"), _PREFIX, is_list=True
        ),
        _Option("wpad", ("wpad", "252"), None),
        _Option("next_server", ("server-ip-address", "255"), _IPV4, is_list=True),
    ),
    6: (
        _Option("server_id", ("server-id", "2"), _is_mac),
        _Option("ia_addr", ("ia-addr", "5"), _IPV6, is_list=True),
        _Option("dns_server", ("dns-server", "23"), _IPV6, is_list=True),
        _Option("domain_search", ("domain-search", "24"), None),
        _Option("bootfile_name", ("bootfile-name", "59"), None),
    ),
}
_BY_SPELLING = {
    (version, spelling): option
    for version, options in _OPTIONS.items()
    for option in options
    for spelling in option.spellings
}
# Ironic tells iPXE from the firmware with dnsmasq's tags. OVN tells them apart by itself.
_FOR_BARE_METAL = {
    (version, f"tag:{negation}{tag},{spelling}"): _Option(ovn_name, (), None)
    for version, tag, number in ((4, "ipxe", "67"), (6, "ipxe6", "59"))
    for spelling in ("bootfile-name", number)
    for negation, ovn_name in (("", "bootfile_name"), ("!", "bootfile_name_alt"))
}
_BY_OVN_NAME = {(version, o.ovn_name): o for version, options in _OPTIONS.items() for o in options}


def quoted(text: str) -> str:
    """`text` as one string of OVN's expression language."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def to_ovn(version: int, name: str, value: str | None) -> tuple[str, str] | None:
    """OVN's name and value, None where OVN has no such option, or ValueError."""
    option = _BY_SPELLING.get((version, name)) or _FOR_BARE_METAL.get((version, name))
    if option is None or not value:
        return None
    if option.accepts is None:
        if not value.isprintable():
            raise ValueError(f"DHCP option {name} cannot hold control characters")
        was_quoted = len(value) > 1 and value[0] == value[-1] == '"'
        return option.ovn_name, quoted(value[1:-1] if was_quoted else value)
    braced = value[0] == "{" and value[-1] == "}"
    atoms = value[1:-1] if braced else value
    if not _is_right(option, atoms.split(",")):
        # Clients leave `ip_version` out of options that are meant for the other one.
        if option.accepts in (_IPV4, _IPV6) and (_IPV6 if version == 4 else _IPV4)(atoms):
            return None
        raise ValueError(f"DHCP option {name} cannot take '{value}'")
    is_list = option.is_list and (braced or "," in atoms or option.accepts is _PREFIX)
    return option.ovn_name, f"{{{atoms}}}" if is_list else atoms


def check_global(version: int, options: Mapping[str, str]) -> None:
    """The operator's options have OVN's names, and `;` between a list's values."""
    for name, value in options.items():
        option = _BY_OVN_NAME.get((version, name))
        if value and option and not _is_right(option, re.split("[;,]", value.strip("{}"))):
            raise ValueError(f"{name} cannot take '{value}'")


def _is_right(option: _Option, atoms: list[str]) -> bool:
    if option.accepts is None:
        return True
    atoms = [atom.strip(" ") for atom in atoms]
    if option.accepts is _PREFIX:
        hops = atoms[1::2]
        return len(atoms) % 2 == 0 and all(map(_PREFIX, atoms[::2])) and all(map(_IPV4, hops))
    return (option.is_list or len(atoms) == 1) and all(map(option.accepts, atoms))


def overrides(
    extra_options: Iterable[Mapping[str, Any]], version: int, *, is_bare_metal: bool = False
) -> dict[str, str] | None:
    """What a port changes in its subnet's options, or None if it turns DHCP off."""
    result = {}
    for extra in extra_options:
        if extra["ip_version"] != version:
            continue
        name, value = extra["opt_name"], extra["opt_value"]
        if name == DISABLE and str(value).lower() == "true":
            return None
        if (version, name) in _FOR_BARE_METAL and not is_bare_metal:
            continue
        # An earlier release may have stored a value that OVN cannot take.
        with contextlib.suppress(ValueError):
            if translated := to_ovn(version, name, value):
                result[translated[0]] = translated[1]
    return result
