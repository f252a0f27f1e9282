"""For commands that work on the database itself. The running servers carry their changes to OVN."""

import contextlib
import json
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from deuteron.config.load import server_settings
from deuteron.model.errors import ApiError, CannotStart
from deuteron.model.hosts import HostView
from deuteron.model.keys import Key
from deuteron.resources.machinery.context import Context
from deuteron.store import pending, schema
from deuteron.store.database import Committed, transact
from deuteron.store.engines import create_engine
from deuteron.store.transaction import Tx

T = TypeVar("T")

_PATIENCE = 30.0
_POLL = 0.05


class _Undo(Exception):
    pass


class Direct:
    def __init__(self, args: Namespace) -> None:
        self.settings = server_settings(args.sources)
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
                tx.send()
                raise _Undo(result)
            pending.hand_over(tx)
            return result

        try:
            committed = transact(self.engine, attempt)
        except _Undo as undone:
            return undone.args[0]  # type: ignore[no-any-return]
        self._wait_for(committed.marked)
        return committed.result

    def _wait_for(self, keys: Collection[Key]) -> None:
        deadline = time.monotonic() + _PATIENCE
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
def opened(args: Namespace) -> Iterator[Direct]:
    direct = Direct(args)
    try:
        yield direct
    except ApiError as error:
        raise CannotStart(error.message) from None
    finally:
        direct.engine.dispose()
        direct.reader.dispose()


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
