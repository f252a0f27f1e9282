"""Stands between clients and a Unix socket, and fails as a network would."""

import asyncio
import contextlib
import threading
import time
from collections import Counter

_WORDS = (b'"monitor_cond_since"', b'"echo"', b'"transact"')


class Relay:
    def __init__(self, stack, target, path):
        self._target, self.remote = str(target).removeprefix("unix:"), f"unix:{path}"
        # Seconds by which the server's bytes are late.
        self.lag = 0.0
        self.connections = self.bytes_received = self.replies_lost = 0
        self.requests = Counter()
        # Changes the first bytes that the server sends on each connection.
        self.edit_greeting = bytes
        self._bait = None
        self._is_cut = False
        self._writers, self._stalled = set(), set()
        self._flowing, self._forwarding = asyncio.Event(), asyncio.Event()
        self._flowing.set()
        self._forwarding.set()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_unix_server(self._serve, path))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        stack.callback(self._close)

    def cut(self):
        """Ends all connections, and each new one."""
        self._is_cut = True
        self._do(lambda: [writer.transport.abort() for writer in self._writers])

    def hold(self):
        """Keeps back what the server sends."""
        self._do(self._flowing.clear)

    def hold_requests(self):
        self._do(self._forwarding.clear)

    def mend(self):
        self._is_cut, self.lag = False, 0.0
        self._do(self._flowing.set)
        self._do(self._forwarding.set)

    def black_hole(self):
        """The present connections stay open, and carry nothing ever again."""
        self._do(lambda: self._stalled.update(self._writers))

    def lose_a_reply(self, to, after=b""):
        """The next request with these bytes reaches the server, and its connection ends instead
        of the answer. `after` must have passed, either way, since the last such request."""
        self._bait = to, after

    def spare_replies(self):
        self._bait = None

    def _do(self, work):
        async def run():
            work()

        asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def _close(self):
        async def finish():
            self._server.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, from_client, to_client):
        writers, tasks = [to_client], []
        try:
            with contextlib.suppress(OSError, asyncio.CancelledError):
                if self._is_cut:
                    return
                from_server, to_server = await asyncio.open_unix_connection(self._target)
                writers.append(to_server)
                self._writers.update(writers)
                self.connections += 1
                link = _Link()
                tasks = [
                    asyncio.create_task(self._forward(from_client, to_server, link)),
                    asyncio.create_task(self._receive(from_server, link)),
                    asyncio.create_task(self._deliver(to_client, link)),
                ]
                await asyncio.wait(tasks[::2], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            for writer in writers:
                writer.close()
            self._writers.difference_update(writers)

    async def _forward(self, reader, writer, link):
        while data := await _read(reader):
            self.requests.update({word.decode().strip('"'): data.count(word) for word in _WORDS})
            if bait := self._bait:
                to, after = bait
                link.is_primed |= after in data
                if to in data and link.is_primed:
                    link.is_doomed, self._bait = True, None
                link.is_primed &= to not in data
            await self._forwarding.wait()
            if writer not in self._stalled:
                writer.write(data)

    async def _receive(self, reader, link):
        while (data := await _read(reader)) and not link.is_doomed:
            data, link.has_greeted = data if link.has_greeted else self.edit_greeting(data), True
            self.bytes_received += len(data)
            link.is_primed |= bool(bait := self._bait) and bait[1] in data
            link.queue.put_nowait((time.monotonic() + self.lag, data))
        self.replies_lost += link.is_doomed and bool(data)
        link.queue.put_nowait((0, b""))

    async def _deliver(self, writer, link):
        while True:
            due, data = await link.queue.get()
            if due > time.monotonic():
                await asyncio.sleep(due - time.monotonic())
            await self._flowing.wait()
            if writer not in self._stalled:
                if not data:
                    return
                writer.write(data)


class _Link:
    def __init__(self):
        self.queue = asyncio.Queue()
        self.is_primed = self.is_doomed = self.has_greeted = False


async def _read(reader):
    with contextlib.suppress(OSError):
        return await reader.read(2**18)
    return b""
