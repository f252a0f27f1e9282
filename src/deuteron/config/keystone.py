"""Keystone's libraries read their own options. They are imported late, because that is slow."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from deuteron.config.files import ConfigFiles
from deuteron.config.parsers import readable_file
from deuteron.config.settings import Designate, Nova, TokenFilter

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter

# The key under which a request offers the middleware a cache.
OWN_TOKEN_CACHE = "deuteron.token_cache"

_PEER_TIMEOUT = 30.0
_FILE_OPTIONS = ("cafile", "certfile", "keyfile")
_AUTHTOKEN = "keystone_authtoken"
_AUTHTOKEN_DEFAULTS = {
    # A Keystone that is away must not hold the threads that other callers' tokens need.
    "http_connect_timeout": 10,
    "http_request_max_retries": 1,
    # Access rules name it.
    "service_type": "network",
}


def compute_api(files: ConfigFiles, nova: Nova) -> "Adapter | None":
    where = {"interface": nova.endpoint_type, "region_name": nova.region_name or None}
    return peer(files, "nova", service_type="compute", **where)


def dns_api(files: ConfigFiles, designate: Designate) -> "Adapter":
    if not designate.url.startswith(("http://", "https://")):
        raise files.refusal("designate", "url", "is required, as in https://dns.example:9001/v2")
    root = designate.url.rstrip("/").removesuffix("/v2")
    if (api := peer(files, "designate", endpoint_override=f"{root}/v2")) is None:
        raise files.refusal("designate", "auth_type", "is required by external_dns_driver")
    return api


def peer(files: ConfigFiles, section: str, **where: Any) -> "Adapter | None":
    """None if the section has no credentials."""
    from keystoneauth1 import adapter, loading

    conf = files.conf
    loading.register_auth_conf_options(conf, section)
    loading.register_session_conf_options(conf, section)
    _check(files, section, (option.dest for option in loading.get_session_conf_options()))
    auth = _with_credentials(
        files, section, lambda: loading.load_auth_from_conf_options(conf, section)
    )
    if auth is None:
        return None
    timeout = conf[section].timeout or _PEER_TIMEOUT
    session = loading.load_session_from_conf_options(conf, section, auth=auth, timeout=timeout)
    return adapter.Adapter(session, **where)


def token_filter(files: ConfigFiles) -> TokenFilter:
    from keystonemiddleware import auth_token

    conf = files.conf
    for section, options in auth_token.list_opts():
        conf.register_opts(options, section)
    for name, default in _AUTHTOKEN_DEFAULTS.items():
        conf.set_default(name, default, _AUTHTOKEN)
    # There is no later filter that could decide.
    conf.set_override("delay_auth_decision", False, _AUTHTOKEN)
    # Access rules are checked against it.
    conf.set_override("include_service_catalog", True, _AUTHTOKEN)
    _check(files, _AUTHTOKEN, list(conf[_AUTHTOKEN]))
    if not conf[_AUTHTOKEN].memcached_servers:
        conf.set_override("cache", OWN_TOKEN_CACHE, _AUTHTOKEN)
    if not (conf[_AUTHTOKEN].auth_type or conf[_AUTHTOKEN].auth_section):
        reason = "is required; to serve without authentication, set auth_strategy = noauth"
        raise files.refusal(_AUTHTOKEN, "auth_type", reason)

    def admit(_environ: Any, start_response: Any) -> list[bytes]:
        start_response("200 OK", [])
        return []

    wsgi = _with_credentials(
        files, _AUTHTOKEN, lambda: auth_token.AuthProtocol(admit, {"oslo_config_config": conf})
    )
    return TokenFilter(wsgi, conf[_AUTHTOKEN].token_cache_time)


def _check(files: ConfigFiles, section: str, names: Iterable[str]) -> None:
    for name in names:
        with files.blaming(section, name):
            value = files.conf[section][name]
            if name in _FILE_OPTIONS and value:
                readable_file(value)


def _with_credentials(files: ConfigFiles, section: str, build: Callable[[], Any]) -> Any:
    from keystoneauth1 import exceptions

    with files.blaming(section, "auth_section"):
        section = files.conf[section].auth_section or section
    try:
        with files.blaming(section, "auth_type"):
            built = build()
    except exceptions.ClientException as error:
        raise files.refusal(section, "auth_type", str(error)) from None
    if built is not None:
        files.count_as_used(section, files.conf[section])
    return built
