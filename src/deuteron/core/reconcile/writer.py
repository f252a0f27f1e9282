"""What it takes to bring NB up to date. Workers and `deuteron sync` each have one."""

from collections.abc import Collection
from functools import partial

from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.history import repairs
from deuteron.core.keys import Key
from deuteron.core.ovn import endpoints
from deuteron.core.ovsdb.client import Client
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.reconciler import Reconciler
from deuteron.core.reconcile.restore_guard import RestoreGuard
from deuteron.core.reconcile.sync import Sync


class NorthWriter:
    def __init__(self, settings: ServerSettings, lock: str = "") -> None:
        self.database = Database(settings.database)
        self.nb = Northbound(settings.registry)
        self.north = Client(
            endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), self.nb.replica, lock
        )
        self.restore_guard = RestoreGuard(self.database, self.north, self.nb)
        record_repairs = partial(repairs.record, self.database, settings)
        self.reconciler = Reconciler(
            self.database, self.north, self.nb, self.restore_guard, record_repairs
        )
        self.sync = Sync(self.database, self.nb, self.reconciler, self.restore_guard)

    # The rest is for a `Notifier`.
    leaves_keys_to_servers = False

    async def write(self, keys: Collection[Key], project_id: str) -> bool:
        return not await self.reconciler.enqueue_urgent(keys, project_id)

    async def may_meet_frozen_keys(self) -> bool:
        return self.restore_guard.has_frozen_keys or not self.restore_guard.is_judged.is_set()
