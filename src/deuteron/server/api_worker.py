"""An API worker. It holds nothing that grows with the cloud: of OVN, it knows only the hosts."""

from collections.abc import Collection
from functools import partial

from deuteron.core.api.health import Health
from deuteron.core.cluster import jobs, presence
from deuteron.core.cluster.link import LinkClient, shared_name
from deuteron.core.cluster.roles import OVN_ROLES, Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.errors import Unavailable
from deuteron.core.json import Json
from deuteron.core.loops import Loop
from deuteron.core.notifier import Notifier
from deuteron.core.ovn import endpoints, southbound
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Replica
from deuteron.core.runner import TransactionRunner
from deuteron.server import integration_loops
from deuteron.server.embedded import EmbeddedOvnWorker


class ApiWorker:
    def __init__(
        self, settings: ServerSettings, roles: Collection[Role], link_name: str | None
    ) -> None:
        """`roles` are its server's. Without a link, that has no process for an OVN worker."""
        self._roles, timeout = roles, settings.reconciling.ovn_wait
        self.database = database = Database(settings.database)
        # For the schema, and to tell whether NB is there.
        nb = Replica({nb_tables.GLOBAL: ["name"]})
        self._north = Client(endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), nb)
        sb, endpoint = (
            southbound.Southbound(),
            endpoints.southbound(settings.ovsdb, consistent=True),
        )
        sb.replica.monitored = southbound.HOST_TABLES
        self._south = Client(endpoints.SOUTHBOUND, endpoint, sb.replica)
        hosts = ChassisHosts(self._south, sb, timeout)
        startup_wait = timeout if OVN_ROLES.intersection(roles) else 0
        self._link = link = LinkClient(
            link_name or shared_name(settings), database, startup_wait=startup_wait
        )
        self._notifier = Notifier(link, timeout)
        self._notifier.senders = integration_loops.senders(database, settings)
        allocations = integration_loops.allocations(settings)
        self.runner = TransactionRunner(
            database, settings, hosts, lambda: nb.schema, self._notifier, allocations
        )
        connections = {"nb": self._north.connected, "sb": self._south.connected}
        self.health = Health(settings.api, database, connections)
        self._presence = presence.Presence(
            database,
            set(roles) - OVN_ROLES,
            connections.values(),
            lambda: [] if link.is_ready.is_set() else [presence.WITHOUT_OVN_WORKER],
        )
        self._embedded = [] if link_name else [EmbeddedOvnWorker(settings, roles, database)]
        link.on_change = self._presence.has_new_labels.set

    def serving_loops(self) -> list[Loop]:
        """Those that a request waits for."""
        return [self._north.run, self._south.run, self._link.run]

    def background_loops(self) -> list[Loop]:
        return [
            self._presence.run,
            *(embedded.run for embedded in self._embedded),
            *(partial(sender.run, lambda _recipient: False) for sender in self._notifier.senders),
            *(integration_loops.rpc_loops(self.runner) if Role.RPC in self._roles else ()),
        ]

    async def diagnose(self, request: Json) -> object:
        await self._link.wait_at_startup()
        try:
            return await jobs.ask(self.database, None, request, object)
        except jobs.NoWorker:
            raise Unavailable("ServiceUnavailable", "No OVN worker has answered.") from None

    async def sign_off(self) -> None:
        await self._presence.leave()
        for embedded in self._embedded:
            await embedded.sign_off()
