"""The proxy's side of the channel: it asks who is calling, and reports what it has done."""

import asyncio
import time
from collections.abc import Callable

from msgspec import Struct

from deuteron.agent.proxy import messages as m

# A connection and its first request share an answer, and a flood costs the agent next to nothing.
_FRESH_FOR = 0.05
_REPORT_INTERVAL = 0.25
_LARGEST_REPORT = 1000
# So that no guest can fill the log.
_QUIET_FOR = 10.0
_LONGEST_COMPLAINT = 2000


class AgentLink:
    def __init__(self, send: Callable[[Struct], None]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._asked: dict[m.Who, asyncio.Future[m.Identity | str]] = {}
        self._fresh: dict[m.Who, m.Identity | str] = {}
        self._fresh_until = 0.0
        self._replies: list[tuple[int, float]] = []
        self._quiet: set[str] = set()

    async def identify(self, network_id: str, address: str) -> m.Identity | str:
        question = m.Who(network_id, address)
        if question in self._fresh and time.monotonic() < self._fresh_until:
            return self._fresh[question]
        if (answer := self._asked.get(question)) is None:
            answer = self._asked[question] = self._loop.create_future()
            self._send(question)
        return await asyncio.shield(answer)

    def hear(self, caller: m.Caller) -> None:
        if (now := time.monotonic()) >= self._fresh_until:
            self._fresh, self._fresh_until = {}, now + _FRESH_FOR
        self._fresh[caller.question] = caller.identity
        self._asked.pop(caller.question).set_result(caller.identity)

    def count(self, status: int, seconds: float) -> None:
        if not self._replies:
            self._loop.call_later(_REPORT_INTERVAL, self._report)
        self._replies.append((status, seconds))
        if len(self._replies) >= _LARGEST_REPORT:
            self._report()

    def complain(self, topic: str, text: str) -> None:
        """A topic gets one line in a while."""
        if topic not in self._quiet:
            self._quiet.add(topic)
            self._loop.call_later(_QUIET_FOR, self._quiet.discard, topic)
            self._send(m.Complaint(text[:_LONGEST_COMPLAINT]))

    def _report(self) -> None:
        if self._replies:
            self._send(m.Served(self._replies))
            self._replies = []
