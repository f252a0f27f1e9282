"""The other front end: a haproxy in each namespace, which passes requests to a Unix socket."""

import asyncio
import logging
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from deuteron.agent import metrics, namespaces, processes, unix_socket
from deuteron.agent.proxy import messages
from deuteron.agent.proxy_process import ProxyProcess
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings, GuestLimits
from deuteron.core.errors import CannotStart

log = logging.getLogger(__name__)

# One that has run for so long did not fail for the same reason as the one before it.
_STEADY = 10.0


class Haproxies:
    def __init__(self, settings: AgentSettings, proxy: ProxyProcess) -> None:
        program = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
        if program is None:
            raise CannotStart("[deuteron] metadata_frontend: haproxy is not installed")
        self._program = program
        self._limits = settings.limits
        self._account = proxy.account
        self._socket = settings.serving.socket_path.absolute()
        self._folder = Path(settings.serving.state_path, "ovn-metadata-proxy").absolute()
        self._keepers: dict[str, asyncio.Task[None]] = {}
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CannotStart(f"[DEFAULT] state_path: {error}") from None
        try:
            listener = unix_socket.listen(settings.serving, self._account)
        except OSError as error:
            raise CannotStart(f"[DEFAULT] state_path or metadata_proxy_socket: {error}") from None
        proxy.hand_over(messages.FROM_HAPROXY, [listener])

    async def serve(self, network_id: str, sockets: Sequence[socket.socket]) -> None:
        if keeper := self._keepers.pop(network_id, None):
            keeper.cancel()
            await asyncio.wait([keeper])
        if sockets:
            self._keepers[network_id] = asyncio.create_task(self._keep(network_id, sockets))
        else:
            self._file(network_id).unlink(missing_ok=True)

    async def _keep(self, network_id: str, sockets: Sequence[socket.socket]) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            try:
                outcome = f"ended with {await self._run(network_id, sockets)}"
            except OSError as error:
                outcome = f"did not start: {error}"
            log.error("The haproxy of network %s %s; starting another", network_id, outcome)
            metrics.RESTARTS.labels("haproxy").inc()
            failures = failures + 1 if time.monotonic() - started < _STEADY else 1
            await asyncio.sleep(loops.backoff(failures, 0.05, _STEADY))

    async def _run(self, network_id: str, sockets: Sequence[socket.socket]) -> int:
        descriptors, file = [each.fileno() for each in sockets], self._file(network_id)
        file.write_text(self._configuration(network_id, descriptors))
        process = namespaces.METADATA.inside(
            network_id,
            lambda: subprocess.Popen(
                [self._program, "-db", "-f", file],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                # Its configuration takes the path from here, and so needs no quoting.
                env={"METADATA_SOCKET": str(self._socket)},
            ),
        )
        try:
            return await processes.ended(process)
        finally:
            processes.end(process)

    def _file(self, network_id: str) -> Path:
        return self._folder / f"{network_id}.conf"

    def _configuration(self, network_id: str, descriptors: list[int]) -> str:
        account = self._account
        sections = {
            "global": [
                *("maxconn 1024", "nbthread 1"),
                *([f"uid {account.uid}", f"gid {account.gid}"] if account else []),
            ],
            "listen metadata": [
                *(f"bind fd@{descriptor}" for descriptor in descriptors),
                *("mode http", "option http-server-close", "option http-buffer-request"),
                *_limits(self._limits),
                f"http-request set-header {messages.NETWORK_HEADER} {network_id}",
                f"http-request set-header {messages.ADDRESS_HEADER} %[src]",
                'server proxy "unix@${METADATA_SOCKET}"',
            ],
        }
        return "".join("\n    ".join([name, *lines]) + "\n" for name, lines in sections.items())


def _limits(limits: GuestLimits) -> list[str]:
    return [
        f"timeout connect {limits.timeout_connect}s",
        f"timeout client {limits.timeout_client}s",
        # The proxy keeps this deadline itself, and should be the one to answer.
        f"timeout server {limits.timeout_server + 1}s",
        f"timeout http-request {limits.timeout_http_request}s",
        f"timeout http-keep-alive {limits.timeout_http_keep_alive}s",
        "stick-table type ipv6 size 10k expire 60s store conn_cur",
        "tcp-request connection track-sc0 src",
        f"tcp-request connection reject if {{ sc0_conn_cur gt {limits.connections} }}",
    ]
