import errno
import logging
import os
import resource
import secrets
import socket
import ssl
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from deuteron.core.cluster import link
from deuteron.core.cluster.roles import OVN_ROLES, Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import startup
from deuteron.core.hosts import HostView
from deuteron.core.logs import start_logging
from deuteron.core.ovn import endpoints
from deuteron.core.policy.rulebook import read_rulebook
from deuteron.core.resources.context import Context
from deuteron.core.systemd import notify_ready
from deuteron.server import new_files, process, supervisor
from deuteron.server.api_worker import ApiWorker
from deuteron.server.ovn_worker import OvnWorker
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
    _raise_file_limit()
    _check_tls(settings)
    with ExitStack() as trial:
        _listeners(trial, settings, roles)
    # While this waits for SQL, clients are refused instead of being left to hang.
    prepare_database(settings)
    with ExitStack() as sockets:
        listeners = _listeners(sockets, settings, roles)
        where = f"{api.bind_host} port {api.bind_port}" if listeners.api else "no port"
        log.info("Serving on %s, as %s", where, ", ".join(sorted(roles)))
        # From here on a client's connection waits for a worker instead of being refused.
        notify_ready()
        supervisor.supervise(*_workers(settings, roles, listeners), sockets.close)


def _workers(
    settings: ServerSettings, roles: Collection[Role], listeners: process.Listeners
) -> tuple[list[supervisor.Work], list[supervisor.Work]]:
    """The API workers, and the OVN worker."""
    count = settings.api.api_workers
    if count is None:
        count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS_BY_DEFAULT)
    count = max(count, 1) if listeners.api else int(Role.RPC in roles)
    shared = link.shared_name(settings)
    own = f"{shared}-{secrets.token_hex(8)}" if OVN_ROLES.intersection(roles) else None
    api_worker = partial(process.run, settings, partial(ApiWorker, settings, roles, own), listeners)
    if own is None:
        return [api_worker] * count, []
    build = partial(OvnWorker, settings, roles, [own, shared])
    monitor = None if count else listeners.monitor

    def ovn_worker(heartbeat: Callable[[], None]) -> None:
        # It outlives the API workers, and must not keep their ports open.
        for listener in {*listeners} - {monitor}:
            if listener:
                listener.close()
        process.run(settings, build, process.Listeners(None, monitor), heartbeat)

    return [api_worker] * count, [ovn_worker]


def _raise_file_limit() -> None:
    """Each client takes one, and the usual soft limit is 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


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
    startup.run_when_reachable(
        settings.database, lambda tx: new_files.at_start(Context(tx, settings, HostView()))
    )
