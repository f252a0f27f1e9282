"""Walking a chain, and the links that every resource has."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime

from msgspec.structs import replace

from deuteron.core.db.rows import StandardRow
from deuteron.core.db.tables import KeyGeneration
from deuteron.core.diagnostics.context import DiagnosticContext, away, outage_of
from deuteron.core.findings import Finding, State, broken, ok
from deuteron.core.keys import Key
from deuteron.core.ovn.differences import summary
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile import planning, shared_settings

Link = Callable[[], Finding | Awaitable[Finding]]

_REPAIR = "`deuteron sync --mode repair`"


async def walk(context: DiagnosticContext, links: Mapping[str, Link]) -> list[Finding]:
    found, is_whole = [], True
    for name, link in links.items():
        finding = await _check(context, link) if is_whole else Finding("", State.NOT_REACHED, "")
        is_whole = is_whole and finding.state is not State.BROKEN
        found.append(replace(finding, name=name))
    return found


async def _check(context: DiagnosticContext, link: Link) -> Finding:
    try:
        return await result if inspect.isawaitable(result := link()) else result
    except Disconnected as error:
        # Only SB is asked for rows that no replica holds.
        return away(context.south, str(error))


def created_at(row: StandardRow) -> float:
    return datetime.fromisoformat(row.created_at).timestamp()


async def in_northbound(context: DiagnosticContext, *keys: Key) -> Finding:
    """The first key is the resource's own. It works only with the rows of the others."""
    if outage := await outage_of(context.north):
        return outage
    try:
        plan = await planning.plan(context.database, context.nb, keys)
    except shared_settings.Outdated:
        return broken("outdated", "a newer release writes the rows", "Ask that release.")
    rows = await context.database.read(lambda tx: tx.select(KeyGeneration.name, map(str, keys)))
    states = {Key.parse(row.name): row for row in rows}
    for key in keys:
        if key in plan.frozen:
            return broken(
                "frozen",
                f"NB has a later state of {key} than SQL, which may come from a backup",
                f"If SQL is right, run {_REPAIR}.",
                states[key].frozen_since,
            )
        if key in plan.stuck:
            advice = "Read the server's log for that id."
            return broken("stuck", f"{key} cannot be written: {plan.stuck[key]}", advice)
        if key in plan.edits and (differences := plan.edits[key].differences):
            if plan.targets[key].is_pending:
                return broken(
                    "pending",
                    f"a change has not been written yet: {summary(differences)}",
                    "If it stays so, see that `deuteron serve` runs, and read its log for that id.",
                    states[key].pending_since,
                )
            return broken(
                "drift",
                f"somebody has changed its rows: {summary(differences)}",
                f"A server puts them right unless heal_drift is off; so does {_REPAIR}.",
            )
    own = states.get(keys[0])
    return ok("its rows are as SQL wants them", own.applied_at if own else None)


def northd_behind(text: str) -> Finding:
    return broken(
        "northd_behind",
        text,
        "If it stays so, ovn-northd is stopped, paused or overloaded: start it, or read its log.",
    )
