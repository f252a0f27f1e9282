"""Our OVSDB client on a thread of its own, for tests that are plain functions."""

import asyncio
import contextlib
import threading

from deuteron.core.ovn.endpoints import NORTHBOUND
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Replica
from deuteron.core.ovsdb.session import Disconnected
from deuteron.lab.processes import wait_for


class Running:
    def __init__(self, endpoint, columns, lock="", database=NORTHBOUND):
        self.client = Client(database, endpoint, Replica(columns), lock)
        self.loads, self.changes = [], []
        self.client.on_load.append(lambda: self.loads.append(True))
        self.client.on_change.append(self.changes.extend)
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self.client.run())
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()

    def transact(self, *operations):
        """Again after each lost connection, so they should be safe to repeat."""

        async def insist():
            while True:
                await self.client.connected.wait()
                with contextlib.suppress(Disconnected):
                    return await self.client.transact(operations)

        return self.wait_for(insist())

    def start(self, operations):
        """Returns the future of a transaction that is tried once."""
        self.wait_until_connected()
        return asyncio.run_coroutine_threadsafe(self.client.transact(operations), self._loop)

    def wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def rows(self, table):
        return list(self.client.replica.tables[table].values())

    def wait_until_connected(self):
        wait_for("a connection", self.client.connected.is_set)

    def _run(self):
        with contextlib.suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        # Lets the transport close.
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()
