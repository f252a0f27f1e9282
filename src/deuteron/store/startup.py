"""A server's first transaction, which waits for a database that is still starting."""

import itertools
import logging
import time
from collections.abc import Callable

from deuteron.config.database import Database
from deuteron.model import loops
from deuteron.model.errors import Unavailable
from deuteron.store import schema
from deuteron.store.database import transact
from deuteron.store.engines import create_engine
from deuteron.store.transaction import Tx

log = logging.getLogger(__name__)


def run_when_reachable(settings: Database, work: Callable[[Tx], None]) -> None:
    engine = create_engine(settings, writes=True)
    try:
        for failures in itertools.count(1):
            try:
                schema.require_current(engine)
                transact(engine, work)
                return
            except (schema.Unreachable, Unavailable) as error:
                if failures == 1:
                    log.warning("Waiting for the database. %s", error)
                time.sleep(loops.backoff(failures, 0.1, 1.0))
    finally:
        engine.dispose()
