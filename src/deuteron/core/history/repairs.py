"""Records that a resource's NB rows were written again. NB cannot commit together with SQL."""

import contextlib
from collections.abc import Mapping

from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.errors import Unavailable
from deuteron.core.history import recording
from deuteron.core.history.layout import layouts
from deuteron.core.history.tables import Action
from deuteron.core.hosts import HostView
from deuteron.core.keys import Key
from deuteron.core.resources.context import Context

# The name of the one value of a repair. It may name hosts.
DIFFERENCES = "ovn"

_LONGEST_SUMMARY = 2000


async def record(database: Database, settings: ServerSettings, found: Mapping[Key, str]) -> None:
    """`found`: what had differed. A database that is away must not hold up the next repair."""
    if found and settings.retention.history_days:
        with contextlib.suppress(Unavailable):
            await database.write(lambda tx: _store(Context(tx, settings, HostView()), found))


def _store(ctx: Context, found: Mapping[Key, str]) -> None:
    for name, layout in layouts(ctx.settings.registry).items():
        kind = layout.resource.kind
        key_kind = kind.key_kind.name if kind.key_kind else name
        texts = {key.id: text for key, text in found.items() if key.kind == key_kind}
        for row in ctx.tx.select(kind.id, texts):
            owner = recording.owner_of(ctx, layout, row)
            new = {DIFFERENCES: texts[row.id][:_LONGEST_SUMMARY]}
            ctx.tx.insert(
                recording.entry_for(layout, row, owner, action=Action.REPAIR.value, new=new)
            )
