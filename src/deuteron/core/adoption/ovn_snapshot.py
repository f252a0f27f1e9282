"""What Neutron keeps only in OVN: one reading of NB and SB."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from deuteron.core import loops
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import CannotStart
from deuteron.core.hosts import HostView
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import endpoints
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovn.southbound import Southbound
from deuteron.core.ovsdb.client import Client, Endpoint
from deuteron.core.reconcile.northbound import Northbound


@dataclass(frozen=True)
class OvnSnapshot:
    nb: Northbound
    hosts: HostView

    def ids(self, kind: KeyKind) -> set[str]:
        keys = (key for key in self.nb.keys() if key.kind == kind.name)  # noqa: SIM118
        return {key.id for key in keys if self.nb.generation(key) is not None}

    def column(self, kind: KeyKind, id_: str, name: str) -> Mapping[str, str]:
        """A map of the key's anchor. Empty without one."""
        row = self.nb.find(kind.anchor(id_))
        return row[name] if row else {}


async def take(settings: ServerSettings) -> OvnSnapshot:
    nb, sb = Northbound(settings.registry), Southbound()
    north, south = endpoints.northbound(settings.ovsdb), endpoints.southbound(settings.ovsdb)
    south_client = Client(endpoints.SOUTHBOUND, south, sb.replica)
    hosts = ChassisHosts(south_client, sb, 0)
    await _load(Client(endpoints.NORTHBOUND, north, nb.replica), north)
    await _load(south_client, south)
    return OvnSnapshot(nb, hosts.view(confirmed=True))


async def _load(client: Client, endpoint: Endpoint) -> None:
    running = asyncio.create_task(client.run())
    try:
        if not await loops.wait(client.connected, endpoint.load_timeout):
            raise CannotStart(f"No {client.database} database at {', '.join(endpoint.remotes)}")
    finally:
        running.cancel()
        await asyncio.wait([running])
