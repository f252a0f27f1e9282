"""Builds a worker's parts, and lists the loops that its roles need."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from deuteron.api.health import Health
from deuteron.cli import peer_wiring
from deuteron.cluster import leader
from deuteron.cluster.ring import Ring
from deuteron.config.settings import ServerSettings
from deuteron.model import loops, metrics
from deuteron.model.keys import Key
from deuteron.model.roles import Role
from deuteron.ops.explain.subjects import explain
from deuteron.ops.vantage import Vantage
from deuteron.ovn import endpoints, neighbours
from deuteron.ovn.lineage import Lineage
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.observers.agents import AgentObserver
from deuteron.ovn.observers.balancers import BalancerObserver
from deuteron.ovn.observers.gateways import GatewayObserver
from deuteron.ovn.observers.hosts import ChassisHosts
from deuteron.ovn.observers.liveness import ping_chassis
from deuteron.ovn.observers.migrations import MigrationObserver
from deuteron.ovn.observers.port_status import PortStatusObserver
from deuteron.ovn.observers.virtual_ports import VirtualPortObserver
from deuteron.ovn.reconciler import Reconciler
from deuteron.ovn.repair import Repairer
from deuteron.ovn.rows.row import PROJECTION_VERSION
from deuteron.ovn.southbound import Southbound
from deuteron.ovn.sync import Sync
from deuteron.ovsdb.client import Client
from deuteron.peers import backlog, designate, nova
from deuteron.resources import derived
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM, Context
from deuteron.resources.networks import from_ovs
from deuteron.store import clock, housekeeping, pending
from deuteron.store.database import Database

Loop = Callable[[], Awaitable[object]]

_SECONDS_BETWEEN_ROUNDS = 300.0


class NorthWriter:
    """What it takes to bring NB up to date. Commands use it too."""

    def __init__(self, settings: ServerSettings, lock: str = "") -> None:
        self.database = Database(settings.database)
        self.nb = Northbound()
        self.north = Client(
            endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), self.nb.replica, lock
        )
        self.lineage = Lineage(self.database, self.north, self.nb)
        self.reconciler = Reconciler(self.database, self.north, self.nb, self.lineage)
        self.sync = Sync(self.database, self.nb, self.reconciler, self.lineage)


class Worker(NorthWriter):
    def __init__(self, settings: ServerSettings, roles: Collection[Role]) -> None:
        super().__init__(settings, leader.LOCK if Role.PERIODIC in roles else "")
        self._settings = settings
        self._roles = roles
        self._started = time.monotonic()
        self._patience = settings.reconciling.ovn_wait
        self._sb = Southbound()
        endpoint = endpoints.southbound(settings.ovsdb, consistent=True)
        self._south = Client(endpoints.SOUTHBOUND, endpoint, self._sb.replica)
        self._couriers = [neighbours.courier(self.database, self._south, self.reconciler)]
        if settings.compute_api:
            self._couriers.append(nova.courier(self.database, settings.compute_api))
        if settings.dns_api:
            self._couriers.append(
                designate.courier(self.database, settings.dns_api, settings.designate)
            )
        self._couriers += peer_wiring.couriers(self.database, settings.peers)
        hosts = ChassisHosts(self._south, self._sb, self._patience)
        allocations = peer_wiring.allocations(settings.peers)
        self.cloud = Cloud(self.database, settings, hosts, wake=self, allocations=allocations)
        vantage = Vantage(
            settings, self.database, self.north, self.nb, self._south, self._sb, hosts
        )
        self.explain = partial(explain, vantage)
        links = {"nb": self.north.connected, "sb": self._south.connected}
        self.ring = Ring(self.database, roles, links.values(), PROJECTION_VERSION)
        self.health = Health(settings.api, self.database, links)

    async def reconcile(self, keys: Collection[Key]) -> bool:
        with metrics.BOOT_STAGES.labels("written").time():
            return await self.reconciler.land(keys, self._patience)

    async def may_meet_frozen_keys(self) -> bool:
        if not self.lineage.is_judged.is_set():
            await loops.wait(
                self.lineage.is_judged, self._started + self._patience - time.monotonic()
            )
        return self.lineage.has_frozen_keys

    def deliver(self, peer: str) -> None:
        for courier in self._couriers:
            if courier.peer == peer:
                courier.has_work.set()

    def serving_loops(self) -> list[Loop]:
        """Those that a request waits for."""
        return [
            self.north.run,
            self._south.run,
            self.lineage.run,
            self.reconciler.run,
            self.reconciler.receipts.run,
        ]

    def background_loops(self) -> list[Loop]:
        """The ring and the lock decide how much each of them has to do."""
        settings, ring, north = self._settings, self.ring, self.north
        heal_drift = settings.reconciling.heal_drift
        repairer = Repairer(
            self.database, north, self.nb, self.reconciler, ring, heal_drift=heal_drift
        )
        clients = north, self._south
        for_one_worker: dict[str, Loop] = {
            "gateways": GatewayObserver(self.cloud, self._south).run,
            "agents": AgentObserver(self.cloud, self._south).run,
            "balancers": BalancerObserver(self.cloud, north, self.nb).run,
            "migrations": MigrationObserver(self.cloud, north, self._south, self._sb).run,
            "virtual ports": VirtualPortObserver(self.cloud, clients, self.nb, self._sb).run,
            "clock": partial(clock.watch, self.database),
            "pings": partial(ping_chassis, north, settings.networking.agent_down_time),
        }
        return [
            ring.beat,
            ring.watch,
            repairer.run,
            PortStatusObserver(self.cloud, self.reconciler, clients, self.nb, self._sb, ring).run,
            *(partial(ring.while_owning, name, loop) for name, loop in for_one_worker.items()),
            *(partial(courier.run, ring.owns) for courier in self._couriers),
            *peer_wiring.loops(self.cloud, ring, self._roles),
            partial(leader.lead, north, self._periodic_tasks()),
        ]

    def _periodic_tasks(self) -> list[leader.Task]:
        options = self._settings.reconciling

        async def sweep() -> None:
            """In case a worker is alive, but does not do its share."""
            await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
            if self.north.has_lock.is_set():
                self.reconciler.recheck(await self.database.read(pending.pending_keys))

        async def clean_up() -> None:
            bury = partial(housekeeping.bury_tombstones, lifetime=options.tombstone_lifetime)
            while (await self.database.write(bury)).result:
                pass
            await self.database.write(housekeeping.tidy)
            await backlog.trim(self.database, [courier.peer for courier in self._couriers])

        async def repair_derived() -> None:
            await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
            # SQL from a backup does not know which addresses newer ports have.
            if options.heal_drift and not (self.lineage.doubt or self.lineage.has_frozen_keys):
                await self.cloud.write(SYSTEM, derived.repair)

        tasks = [
            leader.Task("Repairing derived state", 0, repair_derived),
            leader.Task("Sweeping pending keys", 0, sweep),
            leader.Task(
                "Cleaning up", min(options.tombstone_lifetime, _SECONDS_BETWEEN_ROUNDS), clean_up
            ),
        ]
        if options.neutron_sync_mode != "off":
            tasks.append(leader.Task("The first sync", None, self._sync_at_start))
        return tasks

    async def _sync_at_start(self) -> None:
        async def write(work: Callable[[Context], object]) -> object:
            return (await self.cloud.write(SYSTEM, work)).result

        if (mode := self._settings.reconciling.neutron_sync_mode) == "migrate":
            await from_ovs.migrate(write)
        await self.sync.at_start("log" if mode == "log" else "repair")
