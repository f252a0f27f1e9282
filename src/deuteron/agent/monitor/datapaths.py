"""OpenFlow knows a network or a router by its tunnel key, and SB knows which that is."""

import time
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.ovsdb.client import Client

# The server scans its table for each question. OVN takes far longer to use a key again.
_SECONDS_KEPT = 3600


class Datapath(NamedTuple):
    uuid: str
    # That of the network or the router.
    resource_id: str


class Datapaths:
    def __init__(self, south: Client) -> None:
        self._south = south
        self._known: dict[int, Datapath] = {}
        self._since = time.monotonic()
        south.on_load.append(self._known.clear)

    async def find(self, tunnel_key: int) -> Datapath | None:
        if time.monotonic() - self._since > _SECONDS_KEPT:
            self._known.clear()
            self._since = time.monotonic()
        if tunnel_key not in self._known:
            where = [("tunnel_key", "==", tunnel_key)]
            columns = "_uuid", "external_ids"
            for row in await self._south.select("Datapath_Binding", where, columns):
                name = row["external_ids"].get("name", "")
                self._known[tunnel_key] = Datapath(
                    row["_uuid"], name.removeprefix(names.SWITCH_PREFIX)
                )
        return self._known.get(tunnel_key)
