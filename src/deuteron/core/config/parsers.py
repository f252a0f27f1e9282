"""Each parser turns an option's text into its value, or raises ValueError with the reason."""

import re
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path

from oslo_config import types

from deuteron.core.net import dhcp

MAX_VLAN = 4094
MAX_VNI = 2**24 - 1

Range = tuple[int, int]

_REMOTE = re.compile(r"unix:.+|(tcp|ssl):(?P<host>\[[0-9A-Fa-f:.]+\]|[\w.-]+):(?P<port>[0-9]{1,5})")


def boolean(text: str) -> bool:
    return bool(types.Boolean()(text))


def integer(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", text.strip()):
            raise ValueError(f"'{text}' is not a whole number")
        if not least <= int(text) <= most:
            raise ValueError(f"{int(text)} is not between {least} and {most}")
        return int(text)

    return parse


port = integer(1, 65535)
quota = integer(-(2**31))


def page_limit(text: str) -> int | None:
    """None: pages can be of any length."""
    return None if text.lower() == "infinite" else max(quota(text), 0) or None


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError("must be above 0 and at most 3600")
    return float(text)


def host(text: str) -> str:
    return str(types.HostDomain()(text))


def words(text: str) -> tuple[str, ...]:
    return tuple(word for part in text.split(",") if (word := part.strip()))


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"'{text}' is not supported; use {' or '.join(choices)}")
        return text

    return parse


def some_of(*choices: str) -> Callable[[str], tuple[str, ...]]:
    return lambda text: tuple(map(one_of(*choices), words(text)))


def interface(text: str) -> str:
    """Of an endpoint in Keystone's catalog. Older files end it with URL."""
    return one_of("public", "internal", "admin")(text.removesuffix("URL"))


def interfaces(text: str) -> tuple[str, ...]:
    return tuple(map(interface, words(text)))


def http_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^/?#\s]+(/[^?#\s]*)?", text):
        raise ValueError(f"'{text}' is not a URL such as https://cloud.example/networking")
    return text.rstrip("/")


def names_any(*plugins: str) -> Callable[[str], bool]:
    return lambda text: any(word.rpartition(".")[2] in plugins for word in words(text))


def multiple_of(step: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if (number := integer(step, most)(text)) % step:
            raise ValueError(f"{number} is no multiple of {step}")
        return number

    return parse


def meter_name(text: str) -> str:
    if not re.fullmatch(r"[\w./-]{1,200}", text):
        raise ValueError(f"'{text}' cannot name a meter")
    return text


def only(supported: bool) -> Callable[[str], bool]:
    def parse(text: str) -> bool:
        if boolean(text) != supported:
            raise ValueError(f"only {str(supported).lower()} is supported")
        return supported

    return parse


def readable_file(text: str) -> str:
    if text and not Path(text).is_file():
        raise ValueError(f"there is no file {text}")
    return text


def folder(text: str) -> str:
    if text and not Path(text).is_dir():
        raise ValueError(f"there is no folder {text}")
    return text


def file_to_write(text: str) -> str:
    if Path(text).is_absolute():
        folder(str(Path(text).parent))
    return text


def database_url(text: str) -> str:
    if text and not re.match(r"[\w+]+://", text):
        raise ValueError("is not a database URL")
    return text


def addresses(text: str) -> tuple[str, ...]:
    return tuple(str(ip_address(word)) for word in words(text))


def domain(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{0,255}", text):
        raise ValueError(f"'{text}' is not a domain name")
    return text


def ovn_provider(text: str) -> str:
    if text.startswith("L3_ROUTER_NAT:") and text.split(":")[1] != "ovn":
        raise ValueError("routers have no provider but ovn")
    return text


def base_mac(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", text.lower()):
        raise ValueError(f"'{text}' is not a unicast MAC address such as fa:16:3e:00:00:00")
    return text.lower()


def remotes(text: str) -> tuple[str, ...]:
    for remote in words(text) or ("",):
        match = _REMOTE.fullmatch(remote)
        if not match:
            raise ValueError(f"'{remote}' is none of unix:PATH, tcp:HOST:PORT and ssl:HOST:PORT")
        if match["port"]:
            port(match["port"])
            try:
                match["host"].strip("[]").encode("idna")
            except UnicodeError:
                raise ValueError(f"'{match['host']}' is not a host name") from None
    return words(text)


def pairs(text: str) -> dict[str, str]:
    return dict(types.Dict()(text))


def dhcp_options(ip_version: int) -> Callable[[str], dict[str, str]]:
    def parse(text: str) -> dict[str, str]:
        dhcp.check_global(ip_version, options := pairs(text))
        return options

    return parse


def physnet_mtus(text: str) -> dict[str, int]:
    return {physnet: integer(0, 65535)(mtu) for physnet, mtu in pairs(text).items()}


def _range(text: str, most: int) -> Range:
    first, colon, last = text.partition(":")
    if not colon:
        raise ValueError(f"'{text}' is not a range such as 1:100")
    start = integer(1, most)(first)
    return start, integer(start, most)(last)


def vni_ranges(text: str) -> tuple[Range, ...]:
    return tuple(_range(word, MAX_VNI) for word in words(text))


def vlan_ranges(text: str) -> dict[str, tuple[Range, ...]]:
    ranges: dict[str, tuple[Range, ...]] = {}
    for word in words(text):
        physnet, colon, span = word.partition(":")
        if not physnet.strip():
            raise ValueError(f"'{word}' names no physical network")
        found = _range(span, MAX_VLAN) if colon else (1, MAX_VLAN)
        ranges[physnet.strip()] = (*ranges.get(physnet.strip(), ()), found)
    return ranges
