"""A session is a Keystone token in a cookie that scripts cannot read. The server keeps nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import falcon
from falcon.asgi import Request, Response

from deuteron.console import keystone
from deuteron.core.api import bodies, json_io
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import Overloaded
from deuteron.core.fair_queue import PoolUser
from deuteron.core.fair_threads import FairThreads
from deuteron.core.resources import values as v

T = TypeVar("T")

COOKIE = "deuteron_console"

_SIGN_IN = v.object_of(
    {"user": v.TEXT, "password": v.text(4096)}, {"domain": v.TEXT, "project": v.TEXT}
)
# The console leaves out what these would refuse. The routes check for themselves.
_RULES = (
    *("get_checks", "get_status", "get_hosts", "drain_host", "undrain_host", "get_ovn_rows"),
    "get_topology:all_projects",
)
_LARGEST_BODY = 16 * 1024
_THREADS, _THREADS_OF_AN_ADDRESS = 4, 2
_MOST_WAITING, _MOST_WAITING_OF_AN_ADDRESS = 1024, 16


class Sessions:
    def __init__(self, settings: ServerSettings) -> None:
        self._limits = replace(settings.api, max_body_size=_LARGEST_BODY)
        self._api = settings.identity_api
        self._threads = FairThreads(_THREADS, "console")

    async def on_get(self, req: Request, resp: Response) -> None:
        identity, authority = req.context.identity, req.context.authority

        async def allowed() -> list[str]:
            target = {"project_id": identity.project_id}
            return [rule for rule in _RULES if authority.allows(rule, target)]

        who = {key: getattr(identity, key) for key in ("user_name", "project_id", "project_name")}
        rules = await authority.with_answers(allowed)
        json_io.send(resp, {**who, "rules": rules, "has_sign_in": self._api is not None})

    async def on_get_projects(self, req: Request, resp: Response) -> None:
        api, token = self._api, req.context.token
        names = await self._ask(req, partial(keystone.project_names, api, token)) if api else {}
        json_io.send(resp, {"projects": names})

    async def on_post(self, req: Request, resp: Response) -> None:
        if self._api is None:
            raise falcon.HTTPMethodNotAllowed(["GET"])
        # No project answers for this body yet, so it has a small limit of its own.
        req.context.count_body_bytes = lambda _size: None
        given = bodies.parse("the body", _SIGN_IN, await json_io.read_json(req, self._limits))
        place = given.get("domain") or "Default", given.get("project", "")
        work = partial(keystone.sign_in, self._api, given["user"], given["password"], *place)
        _set_cookie(req, resp, await self._ask(req, work))

    async def on_delete(self, req: Request, resp: Response) -> None:
        # The browser forgets the token even if Keystone cannot revoke it.
        resp.unset_cookie(COOKIE)
        token = req.context.token
        if self._api and token and token.isascii() and token.isprintable():
            await self._ask(req, partial(keystone.sign_out, self._api, token.strip()))
        resp.status = 204

    async def _ask(self, req: Request, work: Callable[[], T]) -> T:
        # A client can invent any address but the one that the nearest proxy has added.
        address = ",".join((req.context.client or "-").split(",")[-2:])
        user, queue = PoolUser(address, _THREADS_OF_AN_ADDRESS), self._threads.queue
        is_crowded = queue.count_waiting() >= _MOST_WAITING
        if is_crowded or queue.count_waiting_of(user) >= _MOST_WAITING_OF_AN_ADDRESS:
            raise Overloaded("Too many requests of the console are waiting for Keystone.")

        return await self._threads.run(user, work)


def _set_cookie(req: Request, resp: Response, token: str) -> None:
    """Without a path, a browser sends it only below the console's URL, whatever its prefix."""
    # A proxy that ends TLS may not say so, but the browser does.
    urls = req.context.root, req.get_header("Origin", default="")
    is_secure = any(url.startswith("https:") for url in urls)
    resp.status = 204
    resp.set_cookie(COOKIE, token, secure=is_secure, same_site="Strict")
