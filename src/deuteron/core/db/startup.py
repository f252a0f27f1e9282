"""A server's first transaction, which waits for a database that is still starting."""

import itertools
import logging
import time
from collections.abc import Callable

from deuteron.core import loops
from deuteron.core.config.database import Database
from deuteron.core.db import schema, urls
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import CannotStart, Unavailable

log = logging.getLogger(__name__)


def run_when_reachable(settings: Database, work: Callable[[Tx], None]) -> None:
    engine = create_engine(settings, writes=True)
    if ignored := urls.parse(settings).ignored:
        log.info("Ignored in [database] connection: %s", ", ".join(ignored))
    # We try more often than Neutron does, but for as long.
    deadline = time.monotonic() + settings.max_retries * settings.retry_interval
    try:
        for failures in itertools.count(1):
            try:
                schema.require_current(engine)
                transact(engine, work)
                return
            except (schema.Unreachable, Unavailable) as error:
                if settings.max_retries >= 0 and time.monotonic() >= deadline:
                    raise CannotStart(f"{error} (gave up after [database] max_retries)") from None
                if failures == 1:
                    log.warning("Waiting for the database. %s", error)
                time.sleep(loops.backoff(failures, 0.1, 1.0))
    finally:
        engine.dispose()
