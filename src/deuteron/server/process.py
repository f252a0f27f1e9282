"""One server process: its listeners, and its worker's loops."""

import asyncio
import contextlib
import signal
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import uvicorn
import uvloop

from deuteron.core import loops
from deuteron.core.api.app import Mount, create_app
from deuteron.core.api.audit import Auditor
from deuteron.core.api.protocol import limited_protocol
from deuteron.core.config.api import Api
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import Unavailable
from deuteron.server.api_worker import ApiWorker
from deuteron.server.ovn_worker import OvnWorker

_SECONDS_TO_FINISH_REQUESTS = 5
_SECONDS_TO_SIGN_OFF = 2
# A write gives up the interpreter at each statement, and must get it back from a listing soon.
_THREAD_SWITCH_INTERVAL = 0.001


# It runs inside the event loop.
Build = Callable[[], ApiWorker | OvnWorker]


class Listeners(NamedTuple):
    api: socket.socket | None
    monitor: socket.socket | None


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, and only the Date header needs any waking."""
        await self.on_tick(0)
        while not await loops.wait(self.stopping, 1):
            await self.on_tick(0)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The worker has more to do on a signal than to close this."""
        yield


def tls_options(api: Api) -> dict[str, Any]:
    if not api.use_ssl:
        return {}
    clients = (
        {"ssl_ca_certs": api.ca_file, "ssl_cert_reqs": ssl.CERT_REQUIRED} if api.ca_file else {}
    )
    return {
        "ssl_certfile": api.cert_file,
        "ssl_keyfile": api.key_file or None,
        "ssl_ciphers": "DEFAULT",
        **clients,
    }


def run(
    settings: ServerSettings, build: Build, listeners: Listeners, heartbeat: Callable[[], None]
) -> None:
    async def until_signalled() -> None:
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        await work(settings, build, listeners, stopping, heartbeat)

    uvloop.run(until_signalled())


async def work(
    settings: ServerSettings,
    build: Build,
    listeners: Listeners,
    stopping: asyncio.Event,
    heartbeat: Callable[[], None] = lambda: None,
    with_api: Callable[[Any], None] | None = None,
) -> None:
    """`with_api` is given the ASGI application, where another server brings the requests."""
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL)
    worker, servers, auditor = build(), {}, None
    if isinstance(worker, ApiWorker) and (listeners.api or with_api):
        auditor = Auditor(settings.audit_filter) if settings.audit_filter else None
        app = create_app(worker.runner, worker.diagnose, auditor, _console(settings))
        worker.health.add_routes(app)
        if with_api:
            with_api(app)
        if listeners.api:
            servers[_server(app, settings.api, **tls_options(settings.api))] = listeners.api
    if listeners.monitor:
        servers[_server(worker.health.monitor_app(), settings.api)] = listeners.monitor
    all_loops = (*worker.serving_loops(), *worker.background_loops())
    tasks = [asyncio.ensure_future(loop()) for loop in all_loops]
    serving = [
        asyncio.create_task(server.serve([listener])) for server, listener in servers.items()
    ]
    # Should any of them ever end, the worker ends with it and is replaced.
    for task in (*tasks, *serving):
        task.add_done_callback(lambda _: stopping.set())
    while not await loops.wait(stopping, 1):
        heartbeat()
    for server in servers:
        server.stopping.set()
    await asyncio.gather(*serving)
    with contextlib.suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(_SECONDS_TO_SIGN_OFF):
            await worker.sign_off()
    if auditor:
        auditor.close(_SECONDS_TO_SIGN_OFF)
    for task in tasks:
        if not task.cancel():
            task.result()


def _server(app: Any, api: Api, **options: Any) -> _Server:
    config = uvicorn.Config(
        app,
        http=limited_protocol(api.client_timeout),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
        **options,
    )
    return _Server(config)


def _console(settings: ServerSettings) -> Mount | None:
    if not settings.api.console:
        return None
    # It imports Keystone's library, which is slow.
    from deuteron.console.mount import Console

    return Console(settings)
