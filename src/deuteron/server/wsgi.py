"""A worker inside a WSGI server's process. Its loops and the API run on a thread of their own."""

import asyncio
import io
import logging
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import uvloop
from a2wsgi import ASGIMiddleware

from deuteron.core.api.errors import error_body
from deuteron.core.cluster.roles import Role
from deuteron.core.config.api import WsgiApplication
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import CannotStart
from deuteron.server import process, serve
from deuteron.server.api_worker import ApiWorker
from deuteron.settings import read_settings

log = logging.getLogger(__name__)

_SECONDS_TO_STOP = 8.0
_ASCII = bytes(range(128))


def load(sources: Sequence[Path]) -> WsgiApplication:
    settings = read_settings(sources)
    serve.check(settings)
    serve.prepare_database(settings)
    application = _Application(settings)
    # The module exists only inside uWSGI.
    uwsgi = sys.modules.get("uwsgi")
    if uwsgi and not getattr(uwsgi, "has_threads", False):
        raise CannotStart("uWSGI needs enable-threads = true")
    if uwsgi and uwsgi.worker_id() == 0:
        # Without lazy-apps this process is about to fork, which no thread survives.
        uwsgi.post_fork_hook = application.start  # type: ignore[attr-defined]
    else:
        application.start()
    return application


class _Application:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._started_in: int | None = None
        self._is_ending = False

    def start(self) -> None:
        self._started_in = os.getpid()
        ready: Future[None] = Future()
        thread = threading.Thread(target=self._run, args=(ready,), name="worker", daemon=True)
        thread.start()
        ready.result()
        # `atexit` runs too late for our last transactions: by then thread pools take no more work.
        if uwsgi := sys.modules.get("uwsgi"):
            uwsgi.atexit = partial(self._stop, thread)  # type: ignore[attr-defined]
        else:
            threading._register_atexit(self._stop, thread)  # type: ignore[attr-defined]
        log.info("Serving through WSGI, as %s", ", ".join(sorted(self._settings.api.wsgi_roles)))

    def _run(self, ready: Future[None]) -> None:
        def adopt(app: Any) -> None:
            self._loop = asyncio.get_running_loop()
            self._bridge = ASGIMiddleware(app, loop=self._loop)
            ready.set_result(None)

        try:
            self._stopping = asyncio.Event()
            listeners = process.Listeners(None, serve.shared_monitor_listener(self._settings))
            roles = {Role.API, *map(Role, self._settings.api.wsgi_roles)}
            build = partial(ApiWorker, self._settings, roles, None)
            uvloop.run(
                process.work(self._settings, build, listeners, self._stopping, with_api=adopt)
            )
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)
                return
            log.exception("The worker has failed")
        if not self._is_ending:
            # The WSGI server then starts another process.
            os._exit(1)

    def _stop(self, thread: threading.Thread) -> None:
        self._is_ending = True
        self._loop.call_soon_threadsafe(self._stopping.set)
        thread.join(_SECONDS_TO_STOP)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterator[bytes]:
        if self._started_in != os.getpid():
            raise RuntimeError("Each process must load the application itself, after the fork")
        if refusal := _normalise(environ, self._settings.api.max_body_size):
            status, type_, message = refusal
            start_response(status, [("Content-Type", "application/json")])
            yield msgspec.json.encode(error_body(type_, message))
            return
        reply = iter(self._bridge(environ, start_response))  # type: ignore[arg-type]
        try:
            # `yield from` would close it with us, and leave its request waiting for ever.
            for part in reply:  # noqa: UP028
                yield part
        finally:
            for _ in reply:
                pass


def _normalise(environ: dict[str, Any], most: int) -> tuple[str, str, str] | None:
    """The bridge takes neither odd bytes in a URL nor a body that ends early. Returns a refusal."""
    for key in ("SCRIPT_NAME", "PATH_INFO"):
        text = environ.get(key, "").encode("latin-1").decode(errors="replace")
        environ[key] = text.encode().decode("latin-1")
    environ["QUERY_STRING"] = quote(environ.get("QUERY_STRING", "").encode("latin-1"), _ASCII)
    environ.setdefault("REMOTE_PORT", "0")
    length = environ.get("CONTENT_LENGTH") or ""
    if not length and "HTTP_TRANSFER_ENCODING" in environ:
        return "411 Length Required", "HTTPLengthRequired", "A body needs a Content-Length."
    if length and not (length.isascii() and length.isdecimal() and len(length) < 20):
        return "400 Bad Request", "HTTPBadRequest", "The Content-Length is not a number."
    if (size := int(length or 0)) > most:
        reason = f"The body exceeds {most} bytes."
        return "413 Content Too Large", "HTTPRequestEntityTooLarge", reason
    if size:
        try:
            body = environ["wsgi.input"].read(size)
        except OSError:
            body = b""
        if len(body) < size:
            return "400 Bad Request", "HTTPBadRequest", "The body has not all arrived."
        environ["wsgi.input"] = io.BytesIO(body)
    return None
