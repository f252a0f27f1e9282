"""What the operator's commands look at. Looking changes nothing."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.findings import Finding, broken
from deuteron.core.ovn import endpoints
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovn.southbound import Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.resources.context import Caller, Context

T = TypeVar("T")

_TIMEOUT = 5.0


@dataclass(frozen=True)
class DiagnosticContext:
    settings: ServerSettings
    database: Database
    north: Client
    nb: Northbound
    south: Client
    sb: Southbound
    hosts: ChassisHosts

    async def read_as(self, project_id: str | None, work: Callable[[Context], T]) -> T:
        """As a member of that project, if there is one."""
        if project_id is None:
            return await self.read(work)
        member = Caller(project_id, is_admin=False, sees_all=False)
        return await self.read(lambda ctx: work(replace(ctx, caller=member)))

    async def read(self, work: Callable[[Context], T]) -> T:
        """The hosts are as new as the last `outage_of(south)` has made them."""
        hosts, schema = self.hosts.view(confirmed=True), self.nb.replica.schema
        return await self.database.read(
            lambda tx: work(Context(tx, self.settings, hosts, nb_schema=schema))
        )


async def outage_of(client: Client) -> Finding | None:
    """Without one, the client's replica has caught up."""
    try:
        await asyncio.wait_for(client.catch_up(), _TIMEOUT)
    except Disconnected:
        return away(client, client.last_failure)
    except TimeoutError:
        return away(client, f"no answer within {_TIMEOUT:g} s")
    return None


def away(client: Client, reason: str) -> Finding:
    short = "nb" if client.database == endpoints.NORTHBOUND else "sb"
    return broken(
        f"{short}_away",
        f"{client.database} cannot be reached ({reason})",
        f"Start its ovsdb-server, or correct [ovn] ovn_{short}_connection. Running servers keep "
        "their traffic, and changes follow by themselves.",
    )
