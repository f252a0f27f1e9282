"""Builds the ASGI application."""

import logging
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

import falcon.asgi
from falcon.asgi import Request, Response

from deuteron.core import metrics
from deuteron.core.api import cors, errors, health, json_io, locations, openapi
from deuteron.core.api.admission import Admission
from deuteron.core.api.audit import Auditor
from deuteron.core.api.diagnoses import Diagnose, Diagnoses
from deuteron.core.api.listing import Lister
from deuteron.core.api.routes import Parts, Responder, routes
from deuteron.core.config.plugins import Plugin
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import malformed
from deuteron.core.policy import identity
from deuteron.core.policy.authority import Authority, authority_of
from deuteron.core.policy.remote import Answers, PolicyServers
from deuteron.core.policy.rulebook import LiveRulebook
from deuteron.core.registry import Registry
from deuteron.core.request_id import REQUEST_ID, REQUESTER, Requester
from deuteron.core.resources.declaration import Resource
from deuteron.core.resources.endpoint import Endpoint
from deuteron.core.runner import TransactionRunner

log = logging.getLogger(__name__)

_REQUEST_ID_HEADER = "X-OpenStack-Request-ID"
_CALLERS_REQUEST_ID = re.compile(r"req-[0-9a-f-]{36}")
_ON_END = "deuteron.on_end"
_OPEN_TO_ALL = ("/", "/openapi", *health.PATHS)


class Mount(Protocol):
    """Pages beside the API, such as the console."""

    def add_routes(self, app: falcon.asgi.App[Request, Response]) -> None: ...

    def prepare(self, req: Request, resp: Response) -> bool:
        """Sees each request first, and may change its location. True: it needs no token."""


class _App(falcon.asgi.App[Request, Response]):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:  # type: ignore[override]
        """Middleware has ended before a long list is sent, or a client leaves."""
        scope[_ON_END] = on_end = list[Callable[[], None]]()
        try:
            await super().__call__(scope, receive, send)
        finally:
            for release in on_end:
                release()


def create_app(
    runner: TransactionRunner,
    diagnose: Diagnose,
    auditor: Auditor | None = None,
    mount: Mount | None = None,
) -> falcon.asgi.App[Request, Response]:
    app = _App(middleware=[_Middleware(runner.settings, auditor, mount)])
    for error_type in (Exception, falcon.HTTPError):
        app.add_error_handler(error_type, errors.respond)
    parts = Parts(runner, Lister(runner), Diagnoses(diagnose, runner.settings.api))
    registry, plugins = runner.settings.registry, runner.settings.plugins
    responders: dict[str, dict[str, Any]] = defaultdict(
        dict, {"/openapi": {"on_get": partial(_openapi, registry, plugins)}}
    )
    for route in routes(registry, plugins):
        responders[route.path][f"on_{route.method.lower()}"] = partial(_respond, route.bind(parts))
    for path, methods in responders.items():
        app.add_route(path, SimpleNamespace(**methods))
    if mount:
        mount.add_routes(app)
    return app


async def _respond(responder: Responder, req: Request, resp: Response, /, **args: str) -> None:
    if authority := req.context.get("authority"):
        await authority.with_answers(partial(responder, req, resp, **args))
    else:
        await responder(req, resp, **args)


async def _openapi(
    registry: Registry, plugins: Collection[Plugin], _req: Request, resp: Response
) -> None:
    json_io.send(resp, openapi.document(registry, plugins))


class _Middleware:
    """What happens before and after every route."""

    def __init__(
        self, settings: ServerSettings, auditor: Auditor | None, mount: Mount | None
    ) -> None:
        self._mount = mount
        self._auditor = auditor
        self._settings = settings
        self._rulebook = LiveRulebook(settings.policy_files, settings.registry)
        self._admission = Admission(settings.api.max_body_size)
        self._paths = _Paths(settings.registry)
        self._policy_servers = PolicyServers(settings.policy_files.remote_checks)
        keystone = settings.token_filter and identity.Keystone(
            settings.token_filter, keeps_catalogs=auditor is not None
        )
        self._identify = keystone.identify if keystone else identity.from_headers

    async def process_request(self, req: Request, resp: Response) -> None:
        req.context.started = time.perf_counter()
        request_id = f"req-{uuid.uuid4()}"
        resp.set_header(_REQUEST_ID_HEADER, request_id)
        callers = req.get_header(_REQUEST_ID_HEADER, default="")
        REQUEST_ID.set(
            f"{callers} {request_id}" if _CALLERS_REQUEST_ID.fullmatch(callers) else request_id
        )
        req.context.client = client = locations.client_address(self._settings.api, req)
        REQUESTER.set(Requester(None, None, client))
        if "\0" in req.path:
            raise malformed("The path cannot hold a NUL character")
        req.context.location = location = locations.locate(self._settings.api, req)
        req.context.root, req.context.url = location.root, location.root + location.path
        is_open = self._mount and self._mount.prepare(req, resp)
        path = self._paths.canonical(req.context.location.path)
        # A browser's preflight request carries no token, and learns only which methods exist.
        if not (is_open or path in _OPEN_TO_ALL or req.method == "OPTIONS"):
            req.context.identity = caller = await self._identify(req)
            REQUESTER.set(Requester(caller.user_id, caller.project_id, client))
            req.context.authority = authority = await self._authority(caller)
            req.context.count_body_bytes = self._admission.admit(
                caller.project_id,
                is_privileged=authority.caller.sees_all,
                on_end=req.scope[_ON_END],
            )
        req.path = path

    async def _authority(self, caller: identity.Identity) -> Authority:
        rulebook = self._rulebook.current()
        if not rulebook.has_remote_checks:
            return authority_of(rulebook, caller)
        answers = Answers(self._policy_servers)

        async def attempt() -> Authority:
            return Authority(rulebook, caller, answers)

        return await answers.run(attempt)

    async def process_response(self, req: Request, resp: Response, *_: Any) -> None:
        cors.add_headers(self._settings.cors, req, resp)
        seconds = time.perf_counter() - req.context.started
        # Labels come from a fixed set, whatever clients send.
        method = req.method if req.method in falcon.HTTP_METHODS else "other"
        metrics.REQUESTS.labels(method, req.uri_template or "none", resp.status_code).observe(
            seconds
        )
        level = logging.DEBUG if req.path in health.PATHS else logging.INFO
        who = (part or "-" for part in REQUESTER.get() or ())
        outcome = req.method, req.path, resp.status_code, seconds * 1000
        log.log(level, "%s %.200s %d %.1f ms user %s project %s client %s", *outcome, *who)
        if self._auditor and "identity" in req.context:
            self._auditor.record(req, resp)


class _Paths:
    """Turns the ways in which clients write a path into that of its route."""

    def __init__(self, registry: Registry) -> None:
        resources = registry.all(Resource)
        paths = [each.path for each in resources] + [each.path for each in registry.all(Endpoint)]
        firsts = {path.split("/")[0] for path in paths}
        self._spellings = {name.replace(*swap): name for name in firsts for swap in ("-_", "_-")}
        # Any resource's tags are also found under its collection's name alone.
        self._tagged = {each.collection: each.path for each in resources if each.kind.tags}

    def canonical(self, path: str) -> str:
        steps = path.rstrip("/").split("/")
        # A tag may itself end in .json.
        if "tags" not in steps[4:-1]:
            steps[-1] = steps[-1].removesuffix(".json")
        if len(steps) > 2:
            steps[2] = self._spellings.get(steps[2], steps[2])
        if steps[4:5] == ["tags"]:
            steps[2] = self._tagged.get(steps[2], steps[2])
        return "/".join(steps) or "/"
