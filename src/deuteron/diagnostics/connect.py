"""Connects a command to SQL and to both of OVN's databases."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import uvloop

from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.errors import ApiError, CannotStart
from deuteron.core.ovn import endpoints
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.chassis import ChassisHosts
from deuteron.core.ovn.southbound import HOST_TABLES, Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.text import escape_control

T = TypeVar("T")


def run_connected(
    settings: ServerSettings,
    work: Callable[[DiagnosticContext], Awaitable[T]],
    *,
    with_ports: bool = True,
) -> T:
    """Without ports, the replicas hold only NB_Global and the hosts."""
    # A database that is away is a finding, and needs no log line.
    logging.getLogger("deuteron").addHandler(logging.NullHandler())
    try:
        return uvloop.run(_run(settings, work, with_ports))
    except ApiError as error:
        raise CannotStart(escape_control(error.message)) from None


async def _run(
    settings: ServerSettings, work: Callable[[DiagnosticContext], Awaitable[T]], with_ports: bool
) -> T:
    nb, sb, database = Northbound(settings.registry), Southbound(), Database(settings.database)
    if not with_ports:
        nb.replica.monitored, sb.replica.monitored = [nb_tables.GLOBAL], HOST_TABLES
    north = Client(endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), nb.replica)
    endpoint = endpoints.southbound(settings.ovsdb, consistent=True)
    south = Client(endpoints.SOUTHBOUND, endpoint, sb.replica)
    hosts = ChassisHosts(south, sb, settings.reconciling.ovn_wait)
    tasks = [asyncio.create_task(client.run()) for client in (north, south)]
    try:
        for client in (north, south):
            await client.has_tried.wait()
        return await work(DiagnosticContext(settings, database, north, nb, south, sb, hosts))
    finally:
        for task in tasks:
            task.cancel()
        database.close()
