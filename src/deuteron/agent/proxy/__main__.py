"""The agent starts this with their channel as its input, and it ends when that closes."""

import asyncio
import os
import signal
import socket
import sys

import uvloop

from deuteron.agent.proxy import messages as m
from deuteron.agent.proxy import privileges
from deuteron.agent.proxy.agent_link import AgentLink
from deuteron.agent.proxy.channel import Channel
from deuteron.agent.proxy.connections import Listeners
from deuteron.agent.proxy.handler import Handler
from deuteron.agent.proxy.nova import Nova
from deuteron.core.errors import CannotStart


class _Proxy:
    def __init__(self, end: socket.socket) -> None:
        self._is_over = asyncio.Event()
        self._channel: Channel[m.ToProxy] = Channel(end, m.ToProxy, self._hear, self._is_over.set)
        self._agent = AgentLink(self._channel.send)
        self._nova: Nova | None = None
        self._listeners: Listeners | None = None

    async def run(self) -> None:
        await self._is_over.wait()
        if self._nova:
            await self._nova.close()

    def _hear(self, message: m.ToProxy, sockets: list[socket.socket]) -> None:
        match message:
            case m.Caller():
                self._agent.hear(message)
            case m.Listen() if self._listeners:
                self._listeners.replace(message.network_id, sockets)
            case m.Start():
                try:
                    self._start(message)
                except Exception as error:
                    self._channel.send(m.Started(str(error) or repr(error)))
                else:
                    self._channel.send(m.Started())

    def _start(self, start: m.Start) -> None:
        # The keys may be for root's eyes only.
        self._nova = Nova(start.nova, start.limits.timeout_server, self._agent.complain)
        try:
            privileges.drop(start.account)
        except OSError as error:
            raise CannotStart(f"The proxy cannot give up root: {error}") from None
        if start.unix_socket and not os.access(start.unix_socket, os.W_OK):
            reason = f"user {os.getuid()} cannot reach {start.unix_socket}"
            raise CannotStart(f"[DEFAULT] metadata_proxy_user: {reason}")
        handler = Handler(self._agent, self._nova, start.limits)
        self._listeners = Listeners(self._agent, handler, start.limits)


async def _main() -> None:
    await _Proxy(socket.socket(fileno=os.dup(sys.stdin.fileno()))).run()


if __name__ == "__main__":
    # These reach a whole process group, and are for the agent to act on.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    uvloop.run(_main())
