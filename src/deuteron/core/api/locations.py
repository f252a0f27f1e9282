"""Where a request came from, and where its client believes us to be, behind any proxy."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from falcon.asgi import Request

from deuteron.core.config.api import Api

# Anything else might let a caller pass one route for another under an access rule.
_PLAIN_PREFIX = re.compile(r"(/(?!v2\.0(/|$))[\w.~%-]+)+", re.ASCII)


class Location(NamedTuple):
    # The start of the links that we send.
    root: str
    # The path of that URL: empty, or such as /networking.
    prefix: str
    # The request's path below it.
    path: str


def locate(settings: Api, req: Request) -> Location:
    origin, forwarded = f"{req.scheme}://{req.netloc}", ""
    if settings.enable_proxy_headers_parsing:
        scheme, host = (t.partition(",")[0] for t in (req.forwarded_scheme, req.forwarded_host))
        origin = f"{scheme}://{host}"
        forwarded = req.get_header("X-Forwarded-Prefix", default="").rstrip("/")
        forwarded = forwarded if _PLAIN_PREFIX.fullmatch(forwarded) else ""
    configured = urlsplit(settings.network_link_prefix)
    if configured.netloc:
        origin = f"{configured.scheme}://{configured.netloc}"
    # Several of them may name the same prefix.
    parts = dict.fromkeys(filter(None, (configured.path, forwarded, req.root_path.rstrip("/"))))
    path = req.path
    # A proxy may or may not have taken its own part off.
    for part in parts:
        if path == part or path.startswith(f"{part}/"):
            path = path.removeprefix(part)
    return Location(origin + "".join(parts), "".join(parts), path or "/")


def client_address(settings: Api, req: Request) -> str | None:
    """As in Neutron's log, the addresses that proxies report come before the nearest one."""
    nearest = req.scope.get("client")
    reported = req.get_header("X-Forwarded-For") if settings.enable_proxy_headers_parsing else None
    addresses = [(reported or "").replace(" ", "")[-200:], nearest[0] if nearest else ""]
    return ",".join(filter(None, addresses)) or None
