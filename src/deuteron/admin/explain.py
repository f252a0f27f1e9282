"""Has a running OVN worker explain a resource, or else loads OVN's databases itself."""

import contextlib
from functools import partial

import uvloop

from deuteron.core.cluster import jobs
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.errors import Unavailable
from deuteron.core.findings import Explanation
from deuteron.diagnostics import explain
from deuteron.diagnostics.connect import run_connected


def explanation(settings: ServerSettings, kind: str, name: str) -> Explanation:
    request = {"job": "explain", "kind": kind, "name": name}
    with (
        contextlib.closing(Database(settings.database)) as database,
        # A database that is read-only takes no job.
        contextlib.suppress(jobs.NoWorker, Unavailable),
    ):
        return uvloop.run(jobs.ask(database, jobs.label_of(settings), request, Explanation))
    return run_connected(settings, partial(explain.explain, kind=kind, name=name))
