import errno
import logging
import os
import socket
import ssl
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from deuteron.core.cluster.roles import Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import startup
from deuteron.core.db.transaction import Tx
from deuteron.core.hosts import HostView
from deuteron.core.logs import start_logging
from deuteron.core.ovn import endpoints
from deuteron.core.policy.rulebook import read_rulebook
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources import derived
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import AfterNewFiles
from deuteron.core.systemd import notify_ready
from deuteron.server import process, supervisor
from deuteron.settings import read_settings

log = logging.getLogger(__name__)

_BACKLOG = 4096
_MOST_WORKERS_BY_DEFAULT = 8


def serve(sources: Sequence[Path], roles: Collection[Role], *, has_monitor: bool) -> None:
    settings = read_settings(sources)
    if not has_monitor:
        settings = replace(settings, api=replace(settings.api, monitor_port=None))
    api = settings.api
    check(settings)
    _check_tls(settings)
    with ExitStack() as trial:
        _listeners(trial, settings, roles)
    # While this waits for SQL, clients are refused instead of being left to hang.
    prepare_database(settings)
    with ExitStack() as sockets:
        listeners = _listeners(sockets, settings, roles)
        count = api.api_workers if listeners.api else 1
        if count is None:
            count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS_BY_DEFAULT)
        where = f"{api.bind_host} port {api.bind_port}" if listeners.api else "no port"
        log.info("Serving on %s, as %s", where, ", ".join(sorted(roles)))
        # From here on a client's connection waits for a worker instead of being refused.
        notify_ready()
        supervisor.supervise(
            partial(process.run, settings, roles, listeners), max(count, 1), sockets.close
        )


def check(settings: ServerSettings) -> None:
    """Starts the log. Whatever can be wrong fails here, once, instead of in every worker."""
    start_logging(settings.logging, settings.notices, settings.warnings)
    for warning in read_rulebook(settings.policy_files, settings.registry).warnings:
        log.warning("%s", warning)
    endpoints.northbound(settings.ovsdb)
    endpoints.southbound(settings.ovsdb)


def _check_tls(settings: ServerSettings) -> None:
    api = settings.api
    try:
        if api.use_ssl:
            context = ssl.create_default_context(
                ssl.Purpose.CLIENT_AUTH, cafile=api.ca_file or None
            )
            # Nobody is there to type a password.
            context.load_cert_chain(api.cert_file, api.key_file or None, password="")
    except OSError as error:
        raise settings.blame(
            "ssl", "cert_file", f"cannot use it with key_file and ca_file: {error}"
        ) from None


def _listeners(
    sockets: ExitStack, settings: ServerSettings, roles: Collection[Role]
) -> process.Listeners:
    api = monitor = None
    if Role.API in roles:
        api = sockets.enter_context(_listen(settings, "DEFAULT", "bind"))
    if settings.api.monitor_port:
        monitor = sockets.enter_context(_listen(settings, "deuteron", "monitor"))
    return process.Listeners(api, monitor)


def shared_monitor_listener(settings: ServerSettings) -> socket.socket | None:
    """For processes that have no parent of ours to inherit it from."""
    has_one = settings.api.monitor_port
    return _listen(settings, "deuteron", "monitor", is_shared=True) if has_one else None


def _listen(
    settings: ServerSettings, section: str, prefix: str, *, is_shared: bool = False
) -> socket.socket:
    host, port = (getattr(settings.api, f"{prefix}_{part}") for part in ("host", "port"))
    try:
        listener = socket.create_server(
            (host, port),
            family=socket.AF_INET6 if ":" in host else socket.AF_INET,
            backlog=_BACKLOG,
            reuse_port=is_shared,
            dualstack_ipv6=host == "::",
        )
    except OSError as error:
        part = "port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "host"
        reason = f"cannot listen on {host} port {port}: {error.strerror}"
        raise settings.blame(section, f"{prefix}_{part}", reason) from None
    # Connections inherit it: the kernel drops a client that stops taking its reply.
    milliseconds = int(settings.api.client_timeout * 1000)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    return listener


def prepare_database(settings: ServerSettings) -> None:
    def follow_the_files(tx: Tx) -> None:
        ctx = Context(tx, settings, HostView())
        former = shared_settings.stored(tx) or settings.rows
        if shared_settings.publish(tx, settings.rows, settings.saved_at):
            for hook in ctx.registered(AfterNewFiles):
                hook.run(ctx, former)
            derived.repair(ctx)

    startup.run_when_reachable(settings.database, follow_the_files)
