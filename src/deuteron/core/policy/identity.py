"""Who is calling. keystonemiddleware decides, on a thread; its verdicts are remembered briefly."""

import contextlib
import io
import logging
import sys
import time
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from falcon.asgi import Request

from deuteron.core.api.locations import Location
from deuteron.core.config.api import TokenFilter
from deuteron.core.config.keystone import OWN_TOKEN_CACHE
from deuteron.core.errors import Forbidden, Overloaded, Unauthorized, Unavailable
from deuteron.core.fair_queue import PoolUser
from deuteron.core.fair_threads import FairThreads
from deuteron.core.policy.token_cache import TokenCache

log = logging.getLogger(__name__)

# The middleware's own cache lasts `token_cache_time`; ours only saves the trip to its thread.
_REMEMBER_SECONDS = 5
_MOST_REMEMBERED = 10_000
# Tokens that were good a moment ago have threads of their own, which junk cannot take.
_THREADS_FOR_KNOWN, _THREADS_FOR_NEW = 16, 32
_THREADS_OF_AN_ADDRESS = 24
_MOST_WAITING = 1024
# Far beyond any format of Keystone's, and below what its web server would refuse.
_LONGEST_TOKEN = 4096
# What Neutron assumes without authentication.
_NOAUTH_PROJECT = "fake_project_id"
_NOAUTH_ROLES = "admin,member,reader"


class Identity(NamedTuple):
    """Policy rules can refer to each of these by name."""

    project_id: str
    roles: tuple[str, ...]
    user_id: str | None = None
    user_name: str | None = None
    user_domain_id: str | None = None
    project_name: str | None = None
    project_domain_id: str | None = None
    is_admin_project: bool = True
    service_roles: tuple[str, ...] = ()
    service_user_id: str | None = None
    service_project_id: str | None = None


async def from_headers(req: Request) -> Identity:
    """With `noauth`, callers say who they are, and are admins unless they say otherwise."""
    project_id = (req.get_header("X-Project-Id") or _NOAUTH_PROJECT)[:255]
    return Identity(project_id, _roles(req.get_header("X-Roles", default=_NOAUTH_ROLES)))


class _Verdict(NamedTuple):
    identity: Identity
    # The token's service catalog, as JSON. Only the audit filter needs it.
    catalog: str | None
    # On the monotonic clock.
    remember_until: float


class Keystone:
    def __init__(self, token_filter: TokenFilter, *, keeps_catalogs: bool = False) -> None:
        self._filter = token_filter
        self._keeps_catalogs = keeps_catalogs
        self._for_known = FairThreads(_THREADS_FOR_KNOWN, "keystone")
        self._for_new = FairThreads(_THREADS_FOR_NEW, "keystone")
        self._cache = TokenCache()
        self._verdicts: dict[tuple[str | None, ...], _Verdict] = {}

    async def identify(self, req: Request) -> Identity:
        # The console has it in a cookie.
        token = req.context.get("token") or req.get_header("X-Auth-Token")
        tokens = token, req.get_header("X-Service-Token")
        verdict = self._verdicts.get(tokens)
        if verdict is None or time.monotonic() >= verdict.remember_until:
            verdict = await self._check(req, tokens, is_known=verdict is not None)
            if len(self._verdicts) >= _MOST_REMEMBERED:
                del self._verdicts[next(iter(self._verdicts))]
            # The one that was checked last is forgotten last.
            self._verdicts.pop(tokens, None)
            self._verdicts[tokens] = verdict
        req.context.catalog = verdict.catalog
        return verdict.identity

    async def _check(
        self, req: Request, tokens: tuple[str | None, str | None], *, is_known: bool
    ) -> _Verdict:
        work = partial(self._judge, req.method, req.context.location, *tokens)
        if is_known:
            # Should it have been revoked, it counts as new from now on.
            try:
                return await self._for_known.run(
                    PoolUser(self._verdicts[tokens].identity.project_id, 2), work
                )
            except Unauthorized:
                self._verdicts.pop(tokens, None)
                raise
        if self._for_new.queue.count_waiting() >= _MOST_WAITING:
            raise Overloaded("Too many tokens are waiting to be checked by Keystone.")
        return await self._for_new.run(
            PoolUser(req.context.client or "-", _THREADS_OF_AN_ADDRESS), work
        )

    def _judge(
        self, method: str, location: Location, token: str | None, service_token: str | None
    ) -> _Verdict:
        """An access rule may name the path with or without the prefix of our URL."""
        if location.prefix:
            with contextlib.suppress(Unauthorized):
                return self._ask(method, location.prefix + location.path, token, service_token)
        return self._ask(method, location.path, token, service_token)

    def _ask(
        self, method: str, path: str, token: str | None, service_token: str | None
    ) -> _Verdict:
        environ: dict[str, Any] = {
            "REQUEST_METHOD": method,
            "SCRIPT_NAME": "",
            "PATH_INFO": path.encode().decode("latin-1"),
            "SERVER_NAME": "deuteron",
            "SERVER_PORT": "80",
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(),
            OWN_TOKEN_CACHE: self._cache,
        }
        for name, value in ("HTTP_X_AUTH_TOKEN", token), ("HTTP_X_SERVICE_TOKEN", service_token):
            if value is not None:
                environ[name] = value if _could_be_a_token(value) else "invalid"
        status, headers = self._run_filter(environ)
        if status.startswith("401"):
            raise Unauthorized(headers.get("www-authenticate", "Keystone"))
        if not status.startswith("200") or environ.get("HTTP_X_IDENTITY_STATUS") != "Confirmed":
            raise Unavailable("ServiceUnavailable", "Keystone is temporarily unavailable.")
        # Many tokens share one.
        catalog = (
            sys.intern(environ.get("HTTP_X_SERVICE_CATALOG", "")) if self._keeps_catalogs else None
        )
        return _Verdict(_identity(environ), catalog, time.monotonic() + self._lifetime(environ))

    def _run_filter(self, environ: dict[str, Any]) -> tuple[str, dict[str, str]]:
        answers: list[tuple[str, dict[str, str]]] = []

        def start_response(status: str, headers: list[tuple[str, str]], *_: Any) -> None:
            answers.append((status, {name.lower(): value for name, value in headers}))

        try:
            list(self._filter.wsgi(environ, start_response))
        except Exception as error:
            log.error("Cannot check a token: %r", error)
            return "503", {}
        return answers[-1]

    def _lifetime(self, environ: dict[str, Any]) -> float:
        token = environ["keystone.token_info"]["token"]
        # With access rules, a verdict holds only for one method and path.
        if token.get("application_credential", {}).get("access_rules") is not None:
            return 0.0
        ends = [datetime.fromisoformat(token["expires_at"]).timestamp()]
        if service := environ["keystone.token_auth"].service:
            ends.append(service.expires.timestamp())
        return min(min(ends) - time.time(), _REMEMBER_SECONDS, self._filter.cache_seconds)


def _could_be_a_token(text: str) -> bool:
    """Anything else would fail on its way to Keystone, and look like an outage."""
    return len(text) <= _LONGEST_TOKEN and text.isascii() and text.isprintable()


def _identity(environ: dict[str, Any]) -> Identity:
    said: dict[str, Any] = {
        name: environ.get(f"HTTP_X_{name.upper()}") for name in Identity._fields
    }
    if not said["project_id"]:
        raise Forbidden(
            "InvalidScope", "The Networking API needs a token that is scoped to a project."
        )
    parsed: dict[str, Any] = {
        "roles": _roles(said["roles"]),
        "service_roles": _roles(said["service_roles"]),
        "is_admin_project": said["is_admin_project"] != "False",
    }
    return Identity(**(said | parsed))


def _roles(header: str | None) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(str.strip, (header or "").split(",")))))
