"""The options of the HTTP server."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from deuteron.core.cluster.roles import Role
from deuteron.core.config import parsers as p
from deuteron.core.config.options import option

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter


@dataclass(frozen=True)
class Api:
    bind_host: str = option("DEFAULT", p.host, "0.0.0.0")
    """The address on which the API listens. It has no effect under a WSGI server."""
    bind_port: int = option("DEFAULT", p.port, 9696)
    """The TCP port on which the API listens. It has no effect under a WSGI server."""
    api_workers: int | None = option("DEFAULT", p.integer(0, 256), None)
    """How many processes serve requests; 0 counts as 1. Without it, there is one for each
    processor, up to 8. It has no effect under a WSGI server."""
    auth_strategy: str = option("DEFAULT", p.one_of("keystone", "noauth"), "keystone")
    """How callers are identified. With `noauth`, anyone who reaches the API can act as an admin."""
    console: bool = option("deuteron", p.boolean, False)
    """If true, the API's port also serves the [console](console.md), at `/console/`."""
    use_ssl: bool = option("DEFAULT", p.boolean, False)
    """If true, the API speaks HTTPS with the files in `[ssl]`. It has no effect under a WSGI
    server."""
    cert_file: str = option("ssl", p.readable_file, "")
    """The API's certificate. `use_ssl` requires it."""
    key_file: str = option("ssl", p.readable_file, "")
    """The key of `cert_file`, unless that file holds it. It must have no password."""
    ca_file: str = option("ssl", p.readable_file, "")
    """If set, every client must present a certificate that this authority has signed."""
    disable_by_file_path: str = option("healthcheck", str, "/var/lib/neutron/healthcheck_disable")
    """While this file exists, `/healthcheck` and `/readiness` fail, so that a load balancer takes
    the server out of service."""
    monitor_host: str = option("deuteron", p.host, "127.0.0.1")
    """The address on which `monitor_port` listens."""
    monitor_port: int | None = option("deuteron", p.port, None)
    """A TCP port that serves `/metrics`, `/healthcheck` and `/readiness` over plain HTTP, without
    authentication. Without it, the server offers no metrics."""
    enable_proxy_headers_parsing: bool = option("oslo_middleware", p.boolean, False)
    """If true, links in replies and the client's address in the log follow the `X-Forwarded-`
    headers of a proxy."""
    network_link_prefix: str = option("DEFAULT", p.http_url, "")
    """The URL with which links in replies start, such as `https://cloud.example/networking`.
    Without it, links follow the request."""
    pagination_max_limit: int | None = option("DEFAULT", p.page_limit, None)
    """The most items on one page of a list. Without it, or with `infinite`, 0 or -1, there is no
    limit."""
    filter_validation: bool = option("DEFAULT", p.boolean, True)
    """If true, a list request with an unknown filter gets 400. If false, that filter is ignored."""
    client_timeout: float = option("deuteron", p.seconds, 30.0)
    """Seconds that a client has to send its headers, and again its body, before it gets 408. A
    client that reads none of a reply for this long is disconnected. It has no effect under a WSGI
    server."""
    max_body_size: int = option("deuteron", p.integer(1024), 2 * 1024 * 1024)
    """The largest body of a request, in bytes. A larger one gets 413."""
    wsgi_roles: tuple[str, ...] = option("deuteron", p.some_of(*Role), tuple(Role))
    """The roles that Deuteron takes under a WSGI server, in place of `serve --roles`."""
    max_bulk_size: int = option("deuteron", p.integer(1), 1000)
    """The most items in one bulk request. A request with more gets 400."""


WsgiApplication = Callable[..., Iterable[bytes]]
WsgiFilter = Callable[[WsgiApplication], WsgiApplication]


@dataclass(frozen=True)
class TokenFilter:
    # keystonemiddleware, around an application that only says yes.
    wsgi: WsgiApplication
    cache_seconds: int
    # Keystone, with the middleware's own credentials.
    identity_api: "Adapter"


_CORS_HEADERS = (
    *("X-Auth-Token", "X-Identity-Status", "X-Roles", "X-Service-Catalog", "X-User-Id"),
    *("X-Tenant-Id", "X-OpenStack-Request-ID"),
)
_CORS_EXPOSED = ("X-Auth-Token", "X-Subject-Token", "X-Service-Token", "X-OpenStack-Request-ID")


@dataclass(frozen=True)
class Cors:
    allowed_origin: tuple[str, ...] = option("cors", p.words, ())
    """The origins whose web pages may call the API, or `*` for all. Without it, replies have no
    CORS headers."""
    allow_credentials: bool = option("cors", p.boolean, True)
    """Whether browsers may send credentials with a request from another origin."""
    expose_headers: tuple[str, ...] = option("cors", p.words, _CORS_EXPOSED)
    """The headers of a reply that a page from another origin may read."""
    max_age: int = option("cors", p.integer(0), 3600)
    """Seconds for which a browser may keep the answer to a preflight request."""
    allow_methods: tuple[str, ...] = option(
        "cors", p.words, ("GET", "PUT", "POST", "DELETE", "PATCH")
    )
    """The HTTP methods that a page from another origin may use."""
    allow_headers: tuple[str, ...] = option("cors", p.words, _CORS_HEADERS)
    """The request headers that a page from another origin may send."""
