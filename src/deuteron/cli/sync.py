"""Compares NB with SQL, and in repair mode makes SQL win."""

import asyncio
import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import uvloop

from deuteron.cli.direct import Direct, opened, print_json
from deuteron.cli.terminal import console, progress_bars
from deuteron.cli.wiring import NorthWriter
from deuteron.config.settings import ServerSettings
from deuteron.model import loops
from deuteron.model.errors import CannotStart
from deuteron.model.keys import Key
from deuteron.model.text import harmless
from deuteron.ovn import published, report, sync
from deuteron.ovn.sync import Finding
from deuteron.resources import derived
from deuteron.resources.machinery.context import Context
from deuteron.resources.networks import from_ovs

T = TypeVar("T")

_SECONDS_TO_CONNECT = 60


def run(args: Namespace) -> int:
    if args.mode == "migrate" and args.resource:
        raise CannotStart("The mode migrate converts the whole cloud, and takes no id")
    with opened(args) as direct:
        if not direct.read(lambda ctx: published.is_published(ctx.tx)):
            raise CannotStart(
                "No server has run on this database yet; start `deuteron serve` first"
            )
        converted = _migrate(direct) if args.mode == "migrate" else None
        gaps = gaps_left = _gaps(direct, args)
        if gaps and args.mode != "log":
            direct.commit(partial(derived.repair, id_prefix=args.resource or ""))
            gaps_left = _gaps(direct, args)
        found, left, doubt = uvloop.run(_sync(direct.settings, args))
        found, left = gaps + found, gaps_left + left
    if args.json:
        findings: dict[str, object] = {
            "found": list(map(as_json, found)),
            "left": list(map(as_json, left)),
        }
        findings |= {"converted": converted} if converted else {}
        print_json({"mode": args.mode, "doubt": doubt or None, **findings})
    else:
        if converted:
            console.print(
                "Converted {segments} segment(s) and {ports} port(s).".format(**converted)
            )
        _print(args.mode, found, left, doubt)
    return 1 if left else 0


def _gaps(direct: Direct, args: Namespace) -> list[Finding]:
    """What SQL itself lacks."""
    gaps = direct.read(partial(derived.gaps, id_prefix=args.resource or ""))
    return [Finding(gap.key, "incomplete", [], gap.reason) for gap in gaps]


def _migrate(direct: Direct) -> dict[str, int]:
    async def write(work: Callable[[Context], T]) -> T:
        return direct.commit(work).result

    return uvloop.run(from_ovs.migrate(write))


async def _sync(
    settings: ServerSettings, args: Namespace
) -> tuple[list[Finding], list[Finding], str]:
    """What differed, what still does, and why SQL may not be the right one."""
    writer = NorthWriter(settings)
    # Unlike a server, it has no requests to leave time for.
    writer.sync = replace(writer.sync, lanes=2)
    tasks = [asyncio.create_task(writer.north.run())]
    try:
        if not await loops.wait(writer.north.connected, _SECONDS_TO_CONNECT):
            raise CannotStart(
                f"No Northbound database at {', '.join(settings.ovsdb.ovn_nb_connection)}"
            )
        await writer.lineage.judge()
        keys = _chosen(await writer.sync.all_keys(), args.resource)
        with _progress("Comparing") as progress:
            found = left = await writer.sync.compare(keys, progress)
        if args.mode != "log":
            # The operator has judged.
            writer.lineage.is_judged.set()
            writer.north.on_load.append(writer.lineage.is_judged.set)
            tasks.append(asyncio.create_task(writer.reconciler.run()))
            with _progress("Repairing") as progress:
                await writer.sync.repair([finding.key for finding in found], progress)
            left = await writer.sync.compare([finding.key for finding in found])
            if not (args.resource or left):
                await writer.lineage.claim()
        return found, left, writer.lineage.doubt
    except published.Outdated:
        raise CannotStart("A newer release has run on this database; sync with that one") from None
    finally:
        for task in tasks:
            task.cancel()
        writer.database.close()


def _chosen(keys: set[Key], resource: str | None) -> set[Key]:
    if resource and not (keys := {key for key in keys if key.id.startswith(resource)}):
        raise CannotStart(f"Neither SQL nor NB knows a resource with the id {harmless(resource)}")
    return keys


@contextlib.contextmanager
def _progress(title: str) -> Iterator[sync.Progress]:
    with progress_bars() as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def as_json(finding: Finding) -> dict[str, object]:
    differences = [
        {name: report.plain(value) for name, value in d._asdict().items()}
        for d in finding.differences
    ]
    about = {"kind": finding.key.kind, "id": finding.key.id, "state": finding.state}
    return {**about, "reason": finding.reason or None, "differences": differences}


def print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        console.print(f"{finding.key.kind} {finding.key.id}", style="bold")
        for line in [*map(report.sentence, finding.differences)] or [finding.reason]:
            console.print(f"  {harmless(line)}")


def _print(mode: str, found: Sequence[Finding], left: Sequence[Finding], doubt: str) -> None:
    print_findings(found)
    if not found:
        console.print("Nothing differs.")
    elif mode == "log":
        warning = f" Take care before a repair: {doubt}." if doubt else ""
        console.print(f"{len(found)} differ; nothing was changed.{warning}")
    else:
        console.print(f"{len(found) - len(left)} repaired, {len(left)} left.")
        for finding in left:
            console.print(f"  {harmless(str(finding))}")
