"""Keystone's libraries read their own options. They are imported late, because that is slow."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from oslo_config import cfg

from deuteron.core.config.api import TokenFilter
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.services import Designate, Nova

if TYPE_CHECKING:
    from keystoneauth1.adapter import Adapter

# The key under which a request offers the middleware a cache.
OWN_TOKEN_CACHE = "deuteron.token_cache"

_PEER_TIMEOUT = 30.0
_AUTHTOKEN = "keystone_authtoken"
_AUTHTOKEN_DEFAULTS = {
    # A Keystone that is away must not hold the threads that other callers' tokens need.
    "http_connect_timeout": 10,
    "http_request_max_retries": 1,
    # Access rules name it.
    "service_type": "network",
}
_AUTHTOKEN_OVERRIDES: dict[str, Any] = {
    # There is no later filter that could decide.
    "delay_auth_decision": False,
    # Access rules are checked against it.
    "include_service_catalog": True,
    # There is no earlier filter that could offer one.
    "cache": None,
}


def compute_api(files: ConfigFiles, nova: Nova) -> "Adapter | None":
    where = {"interface": nova.endpoint_type, "region_name": nova.region_name or None}
    return recipient(files, "nova", service_type="compute", **where)


def dns_api(files: ConfigFiles, designate: Designate) -> "Adapter":
    if not designate.url.startswith(("http://", "https://")):
        raise files.refusal("designate", "url", "is required, as in https://dns.example:9001/v2")
    root = designate.url.rstrip("/").removesuffix("/v2")
    if (api := recipient(files, "designate", endpoint_override=f"{root}/v2")) is None:
        raise files.refusal("designate", "auth_type", "is required by external_dns_driver")
    return api


def recipient(files: ConfigFiles, section: str, **where: Any) -> "Adapter | None":
    """None if the section has no credentials."""
    from keystoneauth1 import adapter, loading

    _never_wait_for_the_clock()
    options = [*loading.get_auth_common_conf_options(), *loading.get_session_conf_options()]
    conf = files.for_a_library([(section, options)])
    files.check(conf, [(section, options)])
    with _reading_credentials(files, section):
        auth = loading.load_auth_from_conf_options(conf, section)
    if auth is None:
        return None
    timeout = conf[section].timeout or _PEER_TIMEOUT
    with files.blaming(section, "tls_min_version"):
        session = loading.load_session_from_conf_options(conf, section, auth=auth, timeout=timeout)
    return adapter.Adapter(session, **where)


def token_filter(files: ConfigFiles) -> TokenFilter:
    from keystonemiddleware import auth_token

    _never_wait_for_the_clock()
    ((_, options),) = auth_token.list_opts()
    conf = files.for_a_library([(_AUTHTOKEN, options)])
    files.check(conf, [(_AUTHTOKEN, [o for o in options if o.dest not in _AUTHTOKEN_OVERRIDES])])
    chosen = conf[_AUTHTOKEN]
    if not (chosen.auth_type or chosen.auth_section):
        reason = "is required; to serve without authentication, set auth_strategy = noauth"
        raise files.refusal(_AUTHTOKEN, "auth_type", reason)
    if chosen.cache_security_strategy.lower() != "none" and not chosen.cache_secret_key:
        raise files.refusal(_AUTHTOKEN, "memcache_secret_key", "is required to protect the cache")
    overrides = {**_AUTHTOKEN_OVERRIDES}
    if chosen.use_oslo_cache:
        _check_oslo_cache(files)
    elif not chosen.memcached_servers:
        overrides["cache"] = OWN_TOKEN_CACHE
    with _reading_credentials(files, _AUTHTOKEN):
        wsgi = auth_token.AuthProtocol(_admit, {"oslo_config_config": _unread(files, overrides)})
    # Its options for the session have other names than any loader of keystoneauth knows.
    return TokenFilter(wsgi, chosen.token_cache_time, wsgi._identity_server._adapter)


def identity_api(files: ConfigFiles) -> "Adapter":
    """The Keystone that checks tokens. It gets users' own credentials, and none of ours."""
    from keystoneauth1 import adapter, loading, session

    chosen = _unread(files, {})[_AUTHTOKEN]
    conf = files.for_a_library([(_AUTHTOKEN, loading.get_auth_common_conf_options())])
    with _reading_credentials(files, _AUTHTOKEN):
        auth = loading.load_auth_from_conf_options(conf, _AUTHTOKEN)
    if not (url := getattr(auth, "auth_url", None) or chosen.www_authenticate_uri):
        raise files.refusal(_AUTHTOKEN, "auth_url", "is required by [deuteron] console")
    client = session.Session(
        verify=False if chosen.insecure else chosen.cafile or True,
        cert=(chosen.certfile, chosen.keyfile) if chosen.keyfile else chosen.certfile,
        timeout=chosen.http_connect_timeout or _PEER_TIMEOUT,
    )
    return adapter.Adapter(client, endpoint_override=f"{url.rstrip('/').removesuffix('/v3')}/v3")


def _never_wait_for_the_clock() -> None:
    """Even without a rate limit, an adapter sleeps until the wall clock is past the moment when it
    was built. keystonemiddleware builds its own adapters, so no argument would reach them all."""
    from keystoneauth1._fair_semaphore import FairSemaphore

    FairSemaphore._wait_for_execution = lambda *_: None  # type: ignore[method-assign]


def _unread(files: ConfigFiles, overrides: dict[str, Any]) -> cfg.ConfigOpts:
    """The middleware declares its options again, and one that has been read counts as another."""
    from keystonemiddleware import auth_token

    conf = files.for_a_library(auth_token.list_opts())
    for name, default in _AUTHTOKEN_DEFAULTS.items():
        conf.set_default(name, default, _AUTHTOKEN)
    for name, value in overrides.items():
        conf.set_override(name, value, _AUTHTOKEN)
    return conf


def _admit(_environ: Any, start_response: Any) -> list[bytes]:
    start_response("200 OK", [])
    return []


def _check_oslo_cache(files: ConfigFiles) -> None:
    """The middleware would meet a bad [cache] only with the first token."""
    import oslo_cache
    from oslo_cache import _opts

    conf = files.for_a_library(options := _opts.list_opts())
    files.check(conf, options)
    try:
        oslo_cache.configure_cache_region(conf, oslo_cache.create_region())
    except Exception as error:
        raise files.refusal("cache", "backend", f"cannot be used: {error}") from None


@contextlib.contextmanager
def _reading_credentials(files: ConfigFiles, section: str) -> Iterator[None]:
    from keystoneauth1 import exceptions, loading

    common = loading.get_auth_common_conf_options
    section = files.for_a_library([(section, common())])[section].auth_section or section
    try:
        with files.blaming(section, "auth_type"):
            if auth_type := files.for_a_library([(section, common())])[section].auth_type:
                options = [(section, loading.get_auth_plugin_conf_options(auth_type))]
                files.check(files.for_a_library(options), options)
            yield
    except exceptions.ClientException as error:
        raise files.refusal(section, "auth_type", str(error)) from None
