import errno
import logging
import os
import socket
from argparse import Namespace
from functools import partial

from deuteron.api.policy.rulebook import Rulebook
from deuteron.cli import supervisor, worker
from deuteron.cli.logs import start_logging
from deuteron.config.load import server_settings
from deuteron.config.settings import ServerSettings
from deuteron.model.hosts import HostView
from deuteron.ovn import endpoints, published
from deuteron.resources.machinery.context import Context
from deuteron.resources.networks import ranges
from deuteron.resources.ports import metadata_port
from deuteron.store import schema
from deuteron.store.database import transact
from deuteron.store.engines import create_engine
from deuteron.store.transaction import Tx

log = logging.getLogger(__name__)

_BACKLOG = 4096
_MOST_WORKERS_BY_DEFAULT = 8


def serve(args: Namespace) -> int:
    settings = server_settings(args.sources)
    start_logging(settings.logging, settings.notices)
    # Whatever can be wrong fails here, once, instead of in every worker.
    Rulebook(settings.policy_files.read())
    endpoints.northbound(settings.ovsdb)
    endpoints.southbound(settings.ovsdb)
    with _listen(settings) as listener:
        _prepare_database(settings)
        count = settings.api.api_workers
        if count is None:
            count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS_BY_DEFAULT)
        log.info("Serving on %s port %d", settings.api.bind_host, settings.api.bind_port)
        supervisor.supervise(partial(worker.run, settings, listener), max(count, 1))
    return 0


def _listen(settings: ServerSettings) -> socket.socket:
    api = settings.api
    try:
        listener = socket.create_server(
            (api.bind_host, api.bind_port),
            family=socket.AF_INET6 if ":" in api.bind_host else socket.AF_INET,
            backlog=_BACKLOG,
            dualstack_ipv6=api.bind_host == "::",
        )
    except OSError as error:
        name = "bind_port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "bind_host"
        reason = f"cannot listen on {api.bind_host} port {api.bind_port}: {error.strerror}"
        raise settings.blame("DEFAULT", name, reason) from None
    # Connections inherit it: the kernel drops a client that stops taking its reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(api.client_timeout * 1000))
    return listener


def _prepare_database(settings: ServerSettings) -> None:
    def follow_the_files(tx: Tx) -> None:
        if published.publish(tx, settings.rows, settings.saved_at):
            ctx = Context(tx, settings, HostView())
            ranges.adopt_configured(ctx)
            metadata_port.ensure_everywhere(ctx)

    engine = create_engine(settings.database.connection, writes=True)
    try:
        schema.require_current(engine)
        transact(engine, follow_the_files)
    finally:
        engine.dispose()
