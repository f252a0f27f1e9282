"""Runs the unprivileged proxy, hands it sockets, and tells it who is calling.

We keep each socket open too, so connections wait while a proxy that has died is replaced.
"""

import asyncio
import logging
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from deuteron.agent import metrics, processes
from deuteron.agent.proxy import messages as m
from deuteron.agent.proxy.channel import Channel
from deuteron.core import loops
from deuteron.core.config.agent import Account, AgentSettings
from deuteron.core.errors import CannotStart

log = logging.getLogger(__name__)


class ProxyProcess:
    def __init__(
        self, settings: AgentSettings, identify: Callable[[str, str], m.Identity | str]
    ) -> None:
        self._settings = settings
        self._identify = identify
        self._sockets: dict[str, Sequence[socket.socket]] = {}
        self._channel: Channel[m.FromProxy] | None = None
        self.account = settings.account if _exists_here(settings.account) else None

    async def serve(self, network_id: str, sockets: Sequence[socket.socket]) -> None:
        self.hand_over(network_id, sockets)

    def hand_over(self, network_id: str, sockets: Sequence[socket.socket]) -> None:
        self._sockets[network_id] = sockets
        if not sockets:
            del self._sockets[network_id]
        if self._channel:
            self._channel.send(m.Listen(network_id), sockets)

    async def start(self) -> None:
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._process = _spawn(theirs)
        self._started: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        channel = self._channel = Channel(ours, m.FromProxy, self._hear, self._hang_up)
        s = self._settings
        unix_socket = str(s.serving.socket_path) if m.FROM_HAPROXY in self._sockets else ""
        channel.send(m.Start(s.nova, s.limits, self.account, unix_socket))
        for network_id, sockets in self._sockets.items():
            channel.send(m.Listen(network_id), sockets)
        if failure := await self._started:
            processes.end(self._process)
            raise CannotStart(failure)

    async def supervise(self) -> NoReturn:
        async def replace() -> None:
            status = await processes.ended(self._process)
            log.error("The proxy ended with %d; starting another", status)
            metrics.RESTARTS.labels("proxy").inc()
            if self._channel:
                self._channel.close()
            await self.start()

        try:
            await loops.forever("Starting the proxy", replace)
        finally:
            processes.end(self._process)

    def _hang_up(self) -> None:
        self._channel = None
        self._process.kill()
        if not self._started.done():
            self._started.set_result("The proxy ended before it was ready")

    def _hear(self, message: m.FromProxy, _sockets: list[socket.socket]) -> None:
        match message:
            case m.Who() if self._channel:
                # Updates that arrived together with the question come first.
                asyncio.get_running_loop().call_soon(self._answer, self._channel, message)
            case m.Served():
                for status, seconds in message.replies:
                    metrics.REQUESTS.labels(status).inc()
                    metrics.REQUEST_SECONDS.observe(seconds)
            case m.Complaint():
                log.warning("%s", message.text)
            case m.Started() if not self._started.done():
                self._started.set_result(message.failure)

    def _answer(self, channel: Channel[m.FromProxy], question: m.Who) -> None:
        channel.send(m.Caller(question, self._identify(question.network_id, question.address)))


def _spawn(channel: socket.socket) -> processes.Process:
    """A new interpreter and not a fork, so that it holds neither the secret nor the keys to SB."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "deuteron.agent.proxy"],
        stdin=channel.fileno(),
        env=processes.environment(),
    )


def _exists_here(account: Account) -> bool:
    """A user namespace may know no user but its root, who is no root outside."""
    ranges = (
        map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()
    )
    if any(first <= account.uid < first + count for first, _, count in ranges):
        return True
    log.info("This user namespace has no user %d, so the proxy only drops privileges", account.uid)
    return False
