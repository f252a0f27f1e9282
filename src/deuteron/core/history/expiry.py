"""Deletes the records that have outlived their retention period."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from deuteron.core.config.retention import DAY
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.rows import RowColumn
from deuteron.core.db.transaction import Tx
from deuteron.core.history.tables import Entry

_BATCH = 1000


@dataclass(frozen=True)
class HistoryTable:
    """A table whose rows are kept as long as the history. Its ids rise with its times."""

    id: RowColumn[Any, int]
    time: RowColumn[Any, float]


def delete_expired(tx: Tx, settings: ServerSettings) -> bool:
    """Returns whether more may be left."""
    cutoff, has_more = tx.now - settings.retention.history_days * DAY, False
    for table in (HistoryTable(Entry.id, Entry.at), *settings.registry.all(HistoryTable)):
        # By id, because an index on the time would cost every write.
        oldest = tx.all(sa.select(table.id, table.time).order_by(table.id).limit(_BATCH))
        tx.delete(table.id, expired := [id_ for id_, at in oldest if at < cutoff])
        has_more |= len(expired) > _BATCH // 2
    return has_more
