import logging
import os
import socket
from argparse import Namespace
from functools import partial

from deuteron.cli import supervisor, worker
from deuteron.cli.logs import start_logging
from deuteron.config.load import server_settings
from deuteron.config.settings import Api, ServerSettings
from deuteron.model.errors import CannotStart
from deuteron.ovn import endpoints, published
from deuteron.store import schema
from deuteron.store.database import transact
from deuteron.store.engines import create_engine

log = logging.getLogger(__name__)

_BACKLOG = 4096
_MOST_WORKERS_BY_DEFAULT = 8


def serve(args: Namespace) -> int:
    settings = server_settings(args.sources)
    if settings.api.auth_strategy != "noauth":
        raise CannotStart(
            "[DEFAULT] auth_strategy: keystone is not supported, and the API is never opened "
            "by accident; set auth_strategy = noauth to serve without authentication"
        )
    start_logging(settings.logging, settings.notices)
    # Whatever can be wrong fails here, once, instead of in every worker.
    endpoints.northbound(settings.ovsdb)
    endpoints.southbound(settings.ovsdb)
    with _listen(settings.api) as listener:
        _prepare_database(settings)
        count = settings.api.api_workers
        if count is None:
            count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS_BY_DEFAULT)
        log.info("Serving on %s port %d", settings.api.bind_host, settings.api.bind_port)
        supervisor.supervise(partial(worker.run, settings, listener), max(count, 1))
    return 0


def _listen(api: Api) -> socket.socket:
    family = socket.AF_INET6 if ":" in api.bind_host else socket.AF_INET
    try:
        return socket.create_server(
            (api.bind_host, api.bind_port),
            family=family,
            backlog=_BACKLOG,
            dualstack_ipv6=api.bind_host == "::",
        )
    except OSError as error:
        raise CannotStart(
            f"[DEFAULT] bind_host and bind_port: cannot listen on {api.bind_host} "
            f"port {api.bind_port}: {os.strerror(error.errno or 0)}"
        ) from None


def _prepare_database(settings: ServerSettings) -> None:
    engine = create_engine(settings.database.connection, writes=True)
    try:
        schema.require_current(engine)
        transact(engine, lambda tx: published.publish(tx, settings.rows, settings.saved_at))
    finally:
        engine.dispose()
