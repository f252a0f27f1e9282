"""For commands that only look: connects to both of OVN's databases, and prints findings."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import uvloop
from rich.text import Text

from deuteron.cli.terminal import console
from deuteron.config.settings import ServerSettings
from deuteron.model.errors import ApiError, CannotStart
from deuteron.model.findings import Finding, State
from deuteron.model.text import harmless
from deuteron.ops.vantage import Vantage
from deuteron.ovn import endpoints
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.observers.hosts import ChassisHosts
from deuteron.ovn.southbound import Southbound
from deuteron.ovsdb.client import Client
from deuteron.store.database import Database

T = TypeVar("T")

_MARKS = {
    State.OK: ("ok", "green"),
    State.WARNING: ("warning", "yellow"),
    State.BROKEN: ("BROKEN", "bold red"),
    State.SKIPPED: ("-", "dim"),
    State.NOT_REACHED: ("", "dim"),
}


def look(settings: ServerSettings, work: Callable[[Vantage], Awaitable[T]]) -> T:
    # A database that is away is a finding, and needs no log line.
    logging.getLogger("deuteron").addHandler(logging.NullHandler())
    try:
        return uvloop.run(_look(settings, work))
    except ApiError as error:
        raise CannotStart(harmless(error.message)) from None


async def _look(settings: ServerSettings, work: Callable[[Vantage], Awaitable[T]]) -> T:
    nb, sb, database = Northbound(), Southbound(), Database(settings.database)
    north = Client(endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), nb.replica)
    endpoint = endpoints.southbound(settings.ovsdb, consistent=True)
    south = Client(endpoints.SOUTHBOUND, endpoint, sb.replica)
    hosts = ChassisHosts(south, sb, settings.reconciling.ovn_wait)
    tasks = [asyncio.create_task(client.run()) for client in (north, south)]
    try:
        for client in (north, south):
            await client.has_tried.wait()
        return await work(Vantage(settings, database, north, nb, south, sb, hosts))
    finally:
        for task in tasks:
            task.cancel()
        database.close()


def print_findings(findings: Iterable[Finding]) -> None:
    findings = list(findings)
    width = max(len(finding.name) for finding in findings)
    has_times = any(finding.time for finding in findings)
    for finding in findings:
        mark, style = _MARKS[finding.state]
        time = (finding.time or "").replace("T", " ").removesuffix("Z")
        is_quiet = finding.state in (State.SKIPPED, State.NOT_REACHED)
        console.print(
            Text.assemble(
                (f"  {mark:<8}", style),
                (f"{finding.name:<{width}}  ", "dim" if is_quiet else "bold"),
                (f"{time:<25}" if has_times else "", "dim"),
                (harmless(finding.text or "not reached"), "dim" if is_quiet else ""),
            )
        )


def print_advice(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.advice:
            heading = (f"\n{finding.name}: ", _MARKS[finding.state][1])
            console.print(Text.assemble(heading, harmless(finding.advice)))
