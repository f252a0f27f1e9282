"""Runs service functions without a server. The running servers carry the changes to OVN."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from deuteron.core.db import pending, schema
from deuteron.core.db.database import Committed, transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import ApiError, CannotStart
from deuteron.core.hosts import HostView
from deuteron.core.keys import Key
from deuteron.core.resources.context import Context
from deuteron.core.text import escape_control
from deuteron.settings import read_settings

T = TypeVar("T")

_TIMEOUT = 30.0
_POLL = 0.05


class _Undo(Exception):
    pass


class AdminDatabase:
    def __init__(self, sources: Sequence[Path]) -> None:
        self.settings = read_settings(sources)
        self.engine = create_engine(self.settings.database, writes=True)
        self.reader = create_engine(self.settings.database, writes=False)
        schema.require_current(self.engine)

    def read(self, work: Callable[[Context], T]) -> T:
        return transact(self.reader, lambda tx: work(Context(tx, self.settings, HostView()))).result

    def commit(self, work: Callable[[Context], T]) -> Committed[T]:
        return transact(self.engine, lambda tx: work(Context(tx, self.settings, HostView())))

    def write(self, work: Callable[[Context], T], *, dry_run: bool = False) -> T:
        """Returns once the change is in OVN."""

        def attempt(tx: Tx) -> T:
            result = work(Context(tx, self.settings, HostView()))
            if dry_run:
                raise _Undo(result)
            tx.leaves_keys_to_servers = True
            return result

        try:
            committed = transact(self.engine, attempt)
        except _Undo as undone:
            return undone.args[0]  # type: ignore[no-any-return]
        self.wait_for(committed.marked)
        return committed.result

    def wait_for(self, keys: Collection[Key]) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while any(
            each.is_pending for each in self.read(lambda c: pending.read(c.tx, keys)).values()
        ):
            if time.monotonic() > deadline:
                raise CannotStart(
                    "The change is stored, but has not reached OVN. It will once "
                    "`deuteron serve` runs and can write to the Northbound database."
                )
            time.sleep(_POLL)


@contextlib.contextmanager
def opened(sources: Sequence[Path]) -> Iterator[AdminDatabase]:
    database = AdminDatabase(sources)
    try:
        yield database
    except ApiError as error:
        raise CannotStart(escape_control(error.message)) from None
    finally:
        database.engine.dispose()
        database.reader.dispose()
