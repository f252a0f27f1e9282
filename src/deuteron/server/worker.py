"""Builds a worker's parts, and lists the loops that its roles need."""

from collections.abc import Collection
from functools import partial

from deuteron.core import clock
from deuteron.core.api.health import Health
from deuteron.core.cluster import leader
from deuteron.core.cluster.ring import Ring
from deuteron.core.cluster.roles import Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.loops import Loop
from deuteron.core.notifier import Notifier
from deuteron.core.ovn import endpoints
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovn.liveness import ping_chassis
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.ovn.southbound import Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.reconcile import rollout
from deuteron.core.reconcile.repair import Repairer
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.runner import TransactionRunner
from deuteron.core.worker_loops import Observer, Sender, WorkerParts
from deuteron.diagnostics.explain import explain
from deuteron.server import integration_loops, periodic


class Worker:
    def __init__(self, settings: ServerSettings, roles: Collection[Role]) -> None:
        self._settings, self._roles = settings, roles
        self.writer = writer = NorthWriter(settings, leader.LOCK if Role.PERIODIC in roles else "")
        database, north, timeout = writer.database, writer.north, settings.reconciling.ovn_wait
        sb, endpoint = Southbound(), endpoints.southbound(settings.ovsdb, consistent=True)
        south = Client(endpoints.SOUTHBOUND, endpoint, sb.replica)
        hosts = ChassisHosts(south, sb, timeout)
        self._notifier = Notifier(writer.reconciler, writer.restore_guard, timeout)
        allocations = integration_loops.allocations(settings)
        self.runner = TransactionRunner(
            database, settings, hosts, lambda: writer.nb.replica.schema, self._notifier, allocations
        )
        links = {"nb": north.connected, "sb": south.connected}
        self.ring = Ring(database, roles, links.values(), PROJECTION_VERSION)
        self.health = Health(settings.api, database, links)
        self.explain = partial(
            explain, DiagnosticContext(settings, database, north, writer.nb, south, sb, hosts)
        )
        self._parts = WorkerParts(
            self.runner, writer.reconciler, self.ring, north, writer.nb, south, sb
        )
        self._notifier.senders = [
            *(sender.build(self._parts) for sender in settings.registry.all(Sender)),
            *integration_loops.senders(database, settings),
        ]

    def serving_loops(self) -> list[Loop]:
        """Those that a request waits for."""
        writer = self.writer
        return [
            writer.north.run,
            self._parts.south.run,
            writer.restore_guard.run,
            writer.reconciler.run,
            writer.reconciler.applied.run,
        ]

    def background_loops(self) -> list[Loop]:
        """The ring and the lock decide how much each of them has to do."""
        writer, ring, senders = self.writer, self.ring, self._notifier.senders
        registry, options = self._settings.registry, self._settings.reconciling
        repairer = Repairer(
            writer.database,
            writer.north,
            writer.nb,
            writer.reconciler,
            ring,
            heal_drift=options.heal_drift,
        )
        tasks = periodic.tasks(self.runner, writer, [sender.recipient for sender in senders])
        return [
            ring.beat,
            ring.watch,
            repairer.run,
            partial(
                ring.while_owning,
                "rollout",
                partial(rollout.run, writer.database, writer.reconciler),
            ),
            partial(ring.while_owning, "clock", partial(clock.watch, writer.database, registry)),
            partial(
                ring.while_owning,
                "pings",
                partial(ping_chassis, writer.north, options.agent_down_time),
            ),
            *map(self._loop_of, registry.all(Observer)),
            *(partial(sender.run, ring.owns) for sender in senders),
            *integration_loops.other_loops(self.runner, ring, self._roles),
            partial(leader.lead, writer.north, tasks),
        ]

    def _loop_of(self, observer: Observer) -> Loop:
        loop = observer.build(self._parts)
        if observer.runs_on_every_worker:
            return loop
        return partial(self.ring.while_owning, observer.name, loop)
