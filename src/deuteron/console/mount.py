"""Puts the console under /console/, and guards what a browser may do with its cookie.

The API's routes appear again under /console/v2.0/. Only there does the cookie count as a token.
"""

import re

import falcon.asgi
from falcon.asgi import Request, Response

from deuteron.console.files import Files
from deuteron.console.sessions import COOKIE, Sessions
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import Forbidden

_ROOT = "/console"
_SESSION, _PROJECTS = f"{_ROOT}/session", f"{_ROOT}/projects"
# A page of another origin cannot set it without a preflight request, and those are refused.
_GUARD = "X-Deuteron-Console"
_WRITES = re.compile(r"POST /v2\.0/traces|PUT /v2\.0/hosts/[^/]+/(un)?drain")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Console:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings

    def add_routes(self, app: falcon.asgi.App[Request, Response]) -> None:
        files, sessions = Files(), Sessions(self._settings)
        app.add_route(_ROOT, files, suffix="index")
        app.add_route(f"{_ROOT}/static/{{name:path}}", files)
        app.add_route(_SESSION, sessions)
        app.add_route(_PROJECTS, sessions, suffix="projects")

    def prepare(self, req: Request, resp: Response) -> bool:
        location = req.context.location
        if not f"{location.path}/".startswith(f"{_ROOT}/"):
            return False
        resp.set_headers(_HEADERS)
        path = location.path.removeprefix(_ROOT)
        if path in ("", "/") or path.startswith("/static/"):
            return True
        site = req.get_header("Sec-Fetch-Site", default="same-origin")
        if not req.get_header(_GUARD) or site != "same-origin":
            raise Forbidden("ForgedRequest", "Only the console's own page may send this request.")
        req.context.token = req.cookies.get(COOKIE) or req.get_header("X-Auth-Token")
        if path.startswith("/v2.0/"):
            # That GET creates a network.
            is_read = req.method == "GET" and not re.match(r"/v2\.0/auto.allocated.topology", path)
            if not is_read and not _WRITES.fullmatch(f"{req.method} {path}"):
                raise Forbidden("ConsoleIsReadOnly", "The console only drains and undrains hosts.")
            req.context.location = location._replace(path=path)
        return location.path == _SESSION and req.method != "GET"
