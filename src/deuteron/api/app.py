"""Builds the ASGI application."""

import logging
import time
import uuid
from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import falcon.asgi
from falcon.asgi import Request, Response

from deuteron.api import errors
from deuteron.api.routes import routes
from deuteron.model.errors import UriTooLong, malformed
from deuteron.model.request_id import REQUEST_ID
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Caller

log = logging.getLogger(__name__)

MAX_URL_LENGTH = 16384
# The project that Neutron assumes without authentication.
_NOAUTH_PROJECT = "fake_project_id"


def create_app(cloud: Cloud) -> falcon.asgi.App[Request, Response]:
    app = falcon.asgi.App(middleware=[_Envelope()])
    for error_type in (Exception, falcon.HTTPError):
        app.add_error_handler(error_type, errors.respond)
    responders: dict[str, dict[str, Any]] = defaultdict(dict)
    for route in routes(cloud):
        responders[route.path][f"on_{route.method.lower()}"] = route.responder
    for path, methods in responders.items():
        app.add_route(path, SimpleNamespace(**methods))
    return app


class _Envelope:
    """What happens before and after every route."""

    async def process_request(self, req: Request, resp: Response) -> None:
        req.context.started = time.perf_counter()
        request_id = f"req-{uuid.uuid4()}"
        REQUEST_ID.set(request_id)
        resp.set_header("X-OpenStack-Request-ID", request_id)
        if len(req.path) + len(req.scope["query_string"]) > MAX_URL_LENGTH:
            raise UriTooLong("HTTPRequestURITooLong", f"The URL exceeds {MAX_URL_LENGTH} bytes.")
        if "\0" in req.path:
            raise malformed("The path cannot hold a NUL character")
        req.context.root = f"{req.scheme}://{req.get_header('Host') or req.netloc}"
        req.context.url = req.context.root + req.path
        req.path = req.path.removesuffix(".json").rstrip("/") or "/"
        project_id = (req.get_header("X-Project-Id") or _NOAUTH_PROJECT)[:255]
        req.context.caller = Caller(project_id, is_admin=True)

    async def process_response(self, req: Request, resp: Response, *_: Any) -> None:
        milliseconds = (time.perf_counter() - req.context.started) * 1000
        log.info("%s %.200s %d %.1f ms", req.method, req.path, resp.status_code, milliseconds)
