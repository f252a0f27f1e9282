"""Turns a port's extra DHCP options into OVN's.

northd pastes option values into logical flows as they are. So a value is either quoted as one
string or must consist of numbers and addresses: no user's text can become an action.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

DISABLE = "dhcp_disabled"
ROUTES = "classless_static_route"


class _Option(NamedTuple):
    ovn_name: str
    spellings: tuple[str, ...]
    is_text: bool = False


_OPTIONS = {
    4: (
        _Option("netmask", ("netmask", "1")),
        _Option("router", ("router", "3")),
        _Option("dns_server", ("dns-server", "6")),
        _Option("log_server", ("log-server", "7")),
        _Option("lpr_server", ("lpr-server", "9")),
        _Option("domain_name", ("domain-name", "15"), is_text=True),
        _Option("swap_server", ("swap-server", "16")),
        _Option("ip_forward_enable", ("ip-forward-enable", "19")),
        _Option("policy_filter", ("policy-filter", "21")),
        _Option("default_ttl", ("default-ttl", "23")),
        _Option("mtu", ("mtu", "26")),
        _Option("router_discovery", ("router-discovery", "31")),
        _Option("router_solicitation", ("router-solicitation", "32")),
        _Option("arp_cache_timeout", ("arp-timeout", "35")),
        _Option("ethernet_encap", ("ethernet-encap", "36")),
        _Option("tcp_ttl", ("tcp-ttl", "37")),
        _Option("tcp_keepalive_interval", ("tcp-keepalive", "38")),
        _Option("nis_server", ("nis-server", "41")),
        _Option("ntp_server", ("ntp-server", "42")),
        _Option("lease_time", ("lease-time", "51")),
        _Option("server_id", ("server-id", "54")),
        _Option("T1", ("T1", "58")),
        _Option("T2", ("T2", "59")),
        _Option("tftp_server", ("tftp-server", "66"), is_text=True),
        _Option("bootfile_name", ("bootfile-name", "67"), is_text=True),
        _Option("bootfile_name_alt", ("bootfile-name-alt",), is_text=True),
        _Option("domain_search_list", ("domain-search", "119"), is_text=True),
        _Option(ROUTES, ("classless-static-route", "121")),
        _Option("tftp_server_address", ("tftp-server-address", "150")),
        _Option("path_prefix", ("path-prefix", "210"), is_text=True),
        _Option("ms_classless_static_route", ("ms-classless-static-route", "249")),
        _Option("wpad", ("wpad", "252"), is_text=True),
        _Option("next_server", ("server-ip-address", "255")),
    ),
    6: (
        _Option("server_id", ("server-id", "2")),
        _Option("ia_addr", ("ia-addr", "5")),
        _Option("dns_server", ("dns-server", "23")),
        _Option("domain_search", ("domain-search", "24"), is_text=True),
        _Option("bootfile_name", ("bootfile-name", "59"), is_text=True),
    ),
}
_BY_SPELLING = {
    (version, spelling): option
    for version, options in _OPTIONS.items()
    for option in options
    for spelling in option.spellings
}
_ATOM = r"[0-9A-Fa-f:][0-9A-Fa-fx.:]*(/[0-9]+)?"
_ATOMS = re.compile(rf" *{_ATOM}( *, *{_ATOM})* *")


def quoted(text: str) -> str:
    """`text` as one string of OVN's expression language."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def to_ovn(version: int, name: str, value: str | None) -> tuple[str, str] | None:
    """OVN's name and value, None where OVN has no such option, or ValueError."""
    option = _BY_SPELLING.get((version, name))
    if option is None or not value:
        return None
    if option.is_text:
        if not value.isprintable():
            raise ValueError(f"DHCP option {name} cannot hold control characters")
        was_quoted = len(value) > 1 and value[0] == value[-1] == '"'
        return option.ovn_name, quoted(value[1:-1] if was_quoted else value)
    braced = value[0] == "{" and value[-1] == "}"
    atoms = value[1:-1] if braced else value
    if not _ATOMS.fullmatch(atoms):
        raise ValueError(f"DHCP option {name} takes numbers or addresses, not '{value}'")
    is_list = braced or "," in atoms or option.ovn_name == ROUTES
    return option.ovn_name, f"{{{atoms}}}" if is_list else atoms


def overrides(extra_options: Iterable[Mapping[str, Any]], version: int) -> dict[str, str] | None:
    """What a port changes in its subnet's options, or None if it turns DHCP off."""
    result = {}
    for extra in extra_options:
        if extra["ip_version"] != version:
            continue
        name, value = extra["opt_name"], extra["opt_value"]
        if name == DISABLE and str(value).lower() == "true":
            return None
        if translated := to_ovn(version, name, value):
            result[translated[0]] = translated[1]
    return result
