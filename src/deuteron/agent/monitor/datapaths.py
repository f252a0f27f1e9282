"""OpenFlow knows a network or a router by its tunnel key, and SB knows which that is."""

import time
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.ovsdb.client import Client


class Datapath(NamedTuple):
    uuid: str
    # That of the network or the router.
    resource_id: str


class Datapaths:
    def __init__(self, south: Client) -> None:
        self._south = south
        # The server scans its table for each question, so the answers are kept, with their times.
        self._known: dict[int, tuple[float, Datapath | None]] = {}
        south.on_load.append(self._known.clear)

    async def find(self, tunnel_key: int, max_age: float) -> Datapath | None:
        """OVN uses a free key again at once, so the caller says how old the answer may be."""
        now = time.monotonic()
        if tunnel_key not in self._known or now - self._known[tunnel_key][0] > max_age:
            found = None
            where = [("tunnel_key", "==", tunnel_key)]
            columns = "_uuid", "external_ids"
            for row in await self._south.select("Datapath_Binding", where, columns):
                name = row["external_ids"].get("name", "")
                found = Datapath(row["_uuid"], name.removeprefix(names.SWITCH_PREFIX))
            self._known[tunnel_key] = now, found
        return self._known[tunnel_key][1]
