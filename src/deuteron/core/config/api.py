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
    bind_port: int = option("DEFAULT", p.port, 9696)
    api_workers: int | None = option("DEFAULT", p.integer(0, 256), None)
    auth_strategy: str = option("DEFAULT", p.one_of("keystone", "noauth"), "keystone")
    use_ssl: bool = option("DEFAULT", p.boolean, False)
    cert_file: str = option("ssl", p.readable_file, "")
    key_file: str = option("ssl", p.readable_file, "")
    # With it, clients need a certificate.
    ca_file: str = option("ssl", p.readable_file, "")
    disable_by_file_path: str = option("healthcheck", str, "/var/lib/neutron/healthcheck_disable")
    monitor_host: str = option("deuteron", p.host, "127.0.0.1")
    monitor_port: int | None = option("deuteron", p.port, None)
    enable_proxy_headers_parsing: bool = option("oslo_middleware", p.boolean, False)
    network_link_prefix: str = option("DEFAULT", p.http_url, "")
    pagination_max_limit: int | None = option("DEFAULT", p.page_limit, None)
    filter_validation: bool = option("DEFAULT", p.boolean, True)
    client_timeout: float = option("deuteron", p.seconds, 30.0)
    max_body_size: int = option("deuteron", p.integer(1024), 2 * 1024 * 1024)
    wsgi_roles: tuple[str, ...] = option("deuteron", p.some_of(*Role), tuple(Role))
    max_bulk_size: int = option("deuteron", p.integer(1), 1000)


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
    allow_credentials: bool = option("cors", p.boolean, True)
    expose_headers: tuple[str, ...] = option("cors", p.words, _CORS_EXPOSED)
    max_age: int = option("cors", p.integer(0), 3600)
    allow_methods: tuple[str, ...] = option(
        "cors", p.words, ("GET", "PUT", "POST", "DELETE", "PATCH")
    )
    allow_headers: tuple[str, ...] = option("cors", p.words, _CORS_HEADERS)
