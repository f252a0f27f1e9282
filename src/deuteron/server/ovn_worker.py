"""An OVN worker. It holds the replicas of NB and SB, writes NB, and watches both."""

import socket
from collections.abc import Collection, Sequence
from functools import partial

from deuteron.core import clock, loops
from deuteron.core.api.health import Health
from deuteron.core.cluster import jobs, leader, presence
from deuteron.core.cluster.link import LinkServer
from deuteron.core.cluster.ring import Ring
from deuteron.core.cluster.roles import OVN_ROLES, Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.loops import Loop
from deuteron.core.notifier import Notifier
from deuteron.core.ovn import endpoints
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovn.liveness import ping_chassis
from deuteron.core.ovn.southbound import Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.reconcile import deferred_marks, rollout, sync_job
from deuteron.core.reconcile.repair import Repairer
from deuteron.core.reconcile.sweep import Sweeper
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.resources.context import SYSTEM
from deuteron.core.runner import TransactionRunner
from deuteron.core.worker_loops import Observer, Sender, WorkerParts
from deuteron.diagnostics import jobs as diagnostic_jobs
from deuteron.server import integration_loops, new_files, periodic


class OvnWorker:
    def __init__(
        self,
        settings: ServerSettings,
        roles: Collection[Role],
        links: Sequence[str | socket.socket],
    ) -> None:
        """`roles` are its server's. API workers reach it at the `links`."""
        self._settings, self._links = settings, links
        self.writer = writer = NorthWriter(settings, leader.LOCK if Role.PERIODIC in roles else "")
        database, north, timeout = writer.database, writer.north, settings.reconciling.ovn_wait
        sb, endpoint = Southbound(), endpoints.southbound(settings.ovsdb, consistent=True)
        south = Client(endpoints.SOUTHBOUND, endpoint, sb.replica)
        hosts = ChassisHosts(south, sb, timeout)
        self._notifier = Notifier(writer, timeout)
        self.runner = TransactionRunner(
            database, settings, hosts, lambda: writer.nb.replica.schema, self._notifier
        )
        connections = {"nb": north.connected, "sb": south.connected}
        self.health = Health(settings.api, database, connections)
        own = OVN_ROLES.intersection(roles)
        labels = [
            presence.OVN_WORKER,
            jobs.label_of(settings),
            *([] if own else [presence.STAND_IN]),
        ]
        self._presence = presence.Presence(database, own, connections.values(), lambda: labels)
        self._ring = Ring(database, self._presence)
        self._context = DiagnosticContext(settings, database, north, writer.nb, south, sb, hosts)
        self._parts = WorkerParts(
            self.runner, writer.reconciler, self._ring, north, writer.nb, south, sb
        )
        self._notifier.senders = [
            deferred_marks.sender(database, writer.write),
            *(
                sender.build(self._parts)
                for sender in settings.registry.all(Sender)
                if sender.plugin in (None, *settings.plugins)
            ),
            *integration_loops.senders(database, settings),
        ]

    def serving_loops(self) -> list[Loop]:
        """Those that a request waits for."""
        writer = self.writer
        return [
            writer.north.run,
            self._parts.south.run,
            writer.restore_guard.run,
            self._reconcile,
            writer.reconciler.applied.run,
            *map(self._link_loop, self._links),
        ]

    def background_loops(self) -> list[Loop]:
        """The ring and the lock decide how much each of them has to do."""
        writer, ring, senders = self.writer, self._ring, self._notifier.senders
        database, north, reconciler = writer.database, writer.north, writer.reconciler
        registry, options = self._settings.registry, self._settings.reconciling
        repairer = Repairer(
            database, north, writer.nb, reconciler, ring, heal_drift=options.heal_drift
        )
        tasks = periodic.tasks(self.runner, writer, [sender.recipient for sender in senders])
        of_one_worker: dict[str, Loop] = {
            "rollout": partial(rollout.run, database, reconciler),
            "clock": partial(clock.watch, database, registry),
            "pings": partial(ping_chassis, north, options.agent_down_time),
            **integration_loops.reporting_loops(self.runner),
        }
        return [
            self._presence.run,
            ring.watch,
            repairer.run,
            Sweeper(database, reconciler, ring).run,
            *(partial(ring.while_owning, name, loop) for name, loop in of_one_worker.items()),
            *(
                self._loop_of(each)
                for each in registry.all(Observer)
                if each.plugin in (None, *self._settings.plugins)
            ),
            *(partial(sender.run, self._polls_for) for sender in senders),
            partial(leader.lead, north, tasks),
            self._take_jobs,
        ]

    async def sign_off(self) -> None:
        await self._presence.leave()
        await self.writer.reconciler.applied.flush()
        await self.writer.restore_guard.sign_off()

    async def _reconcile(self) -> None:
        """An older release goes on writing until this one has its replica and can take over."""
        await self.writer.north.connected.wait()
        await loops.retry(partial(self.runner.commit, SYSTEM, new_files.take_over))
        await self.writer.reconciler.run()

    def _polls_for(self, recipient: str) -> bool:
        """The ring may give deferred marks to a worker that is too old to know them."""
        return recipient == deferred_marks.RECIPIENT or self._ring.owns(recipient)

    def _link_loop(self, link: str | socket.socket) -> Loop:
        server = LinkServer(self.writer)
        return (
            partial(server.serve_when_free, link)
            if isinstance(link, str)
            else partial(server.serve, link)
        )

    def _loop_of(self, observer: Observer) -> Loop:
        loop = observer.build(self._parts)
        if observer.runs_on_every_worker:
            return loop
        return partial(self._ring.while_owning, observer.name, loop)

    async def _take_jobs(self) -> None:
        handlers: dict[str, jobs.Handler] = {
            **diagnostic_jobs.handlers(self._context),
            "sync": lambda job, progress: sync_job.run(
                self.writer, job["mode"], job["id"], progress
            ),
        }
        label = jobs.label_of(self._settings)
        runner = jobs.JobRunner(self.writer.database, self._presence.id, label, handlers)
        await runner.run(lambda: presence.CONNECTED in self._presence.offered)
