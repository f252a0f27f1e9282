"""What `deuteron sync` does with NB, in an OVN worker or in the command's own process."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from deuteron.core.db import pending
from deuteron.core.errors import NotFound
from deuteron.core.keys import Key
from deuteron.core.ovn.differences import plain
from deuteron.core.reconcile.sync import Finding
from deuteron.core.reconcile.writer import NorthWriter


class Outcome(NamedTuple):
    found: list[Finding]
    left: list[Finding]
    # Why SQL may not be the right one.
    doubt: str


async def run(
    writer: NorthWriter, mode: str, id_prefix: str, progress: Callable[[str, int, int], None]
) -> Outcome:
    """A repair needs the writer's reconciler to be running."""
    await writer.north.catch_up()
    await writer.restore_guard.judge()
    doubt = writer.restore_guard.doubt
    keys = await (_chosen(writer, id_prefix) if id_prefix else writer.sync.all_keys())
    found = left = await writer.sync.compare(keys, partial(progress, "Comparing"))
    if mode != "log":
        differing = [finding.key for finding in found]
        await writer.sync.repair(differing, partial(progress, "Repairing"))
        left = await writer.sync.compare(differing)
        unrepaired = {finding.key for finding in left}
        await writer.sync.record_repairs(each for each in found if each.key not in unrepaired)
        if not (id_prefix or left):
            await writer.restore_guard.claim()
    return Outcome([*map(_fit_for_json, found)], [*map(_fit_for_json, left)], doubt)


def _fit_for_json(finding: Finding) -> Finding:
    differences = [
        d._replace(actual=plain(d.actual), wanted=plain(d.wanted)) for d in finding.differences
    ]
    return finding._replace(differences=differences)


async def _chosen(writer: NorthWriter, id_prefix: str) -> set[Key]:
    prefixes = [f"{kind}:{id_prefix}" for kind in writer.nb.kinds]
    keys = set(await writer.database.read(partial(pending.keys_starting_with, prefixes=prefixes)))
    if not (keys := keys | writer.nb.keys(id_prefix)):
        reason = f"Neither SQL nor NB knows a resource with the id {id_prefix}"
        raise NotFound("HTTPNotFound", reason)
    return keys
