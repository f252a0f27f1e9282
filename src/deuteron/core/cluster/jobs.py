"""Has a running OVN worker do what needs whole replicas, such as `explain` and `sync`.

Loading replicas of their own would stop ovsdb-server for seconds in a large cloud. A job and its
result pass through SQL, so that this works from any host and opens no port.
"""

import asyncio
import contextlib
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NoReturn, TypeVar

import msgspec
import sqlalchemy as sa

from deuteron.core import errors, loops
from deuteron.core.cluster import presence
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.db.tables import Job
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.ovn.rows import PROJECTION_VERSION

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_INTERVAL = 0.25
_MOST_AT_ONCE = 8
# A worker that is alive, but has not taken the job by then, never will.
_SECONDS_TO_BE_TAKEN = 30.0

_OPEN = sa.select(Job.table).where(Job.worker.is_(None), Job.label == sa.bindparam("ours"))
_THE_JOB = Job.table.update().where(Job.id == sa.bindparam("job"))
_TAKE = _THE_JOB.where(Job.worker.is_(None))
_ERRORS: dict[str, Any] = {
    each.__name__: each
    for each in (errors.BadRequest, errors.NotFound, errors.Conflict, errors.Unavailable)
}

# Hears the step's title, and how much of it is done, of how much.
Progress = Callable[[str, int, int], None]
# Gets a job's arguments. Its result must be fit for JSON.
Handler = Callable[[Json, Progress], Awaitable[object]]


class NoWorker(Exception):
    """No OVN worker of this release runs with the same OVN databases, or it has ended."""


def label_of(settings: ServerSettings) -> str:
    """A worker that looks at other databases than the caller's files name would mislead."""
    remotes = sorted(settings.ovsdb.ovn_nb_connection), sorted(settings.ovsdb.ovn_sb_connection)
    return f"jobs-{PROJECTION_VERSION}-{hashlib.sha256(repr(remotes).encode()).hexdigest()[:12]}"


async def ask(
    database: Database,
    label: str | None,
    request: Json,
    result_type: type[T],
    progress: Progress = lambda _title, _done, _total: None,
) -> T:
    """Without a label, any OVN worker will do. The request has the handler's name as `job`."""
    job = (await database.write(partial(_post, label=label, request=request))).result
    started = time.monotonic()
    try:
        polls = 0
        while job.outcome is None:
            await asyncio.sleep(loops.backoff((polls := polls + 1) // 10, 0.04, _POLL_INTERVAL))
            job = await database.read(partial(_read_again, job=job))
            if job.progress:
                progress(*job.progress)
            if job.worker is None and time.monotonic() - started > _SECONDS_TO_BE_TAKEN:
                raise NoWorker
    finally:
        # A worker that is still at it then stops.
        with contextlib.suppress(errors.Unavailable):
            await database.write(lambda tx: tx.delete(Job.id, [job.id]))
    match job.outcome:
        case {"result": result}:
            return msgspec.convert(result, result_type)
        case {"error": [name, type_, message]} if name in _ERRORS:
            raise _ERRORS[name](type_, message)
    raise NoWorker


def _post(tx: Tx, label: str | None, request: Json) -> Job:
    for node in presence.living_nodes(tx):
        for its in (each for each in node.roles if each.startswith(f"jobs-{PROJECTION_VERSION}-")):
            if label is None or (its == label and presence.CONNECTED in node.roles):
                tx.insert(job := Job(label=its, request=request, created_at=tx.now))
                return job
    raise NoWorker


def _read_again(tx: Tx, job: Job) -> Job:
    now = tx.find(Job.id, job.id)
    if now and now.outcome is not None:
        return now
    able = [node.id for node in presence.living_nodes(tx) if job.label in node.roles]
    if now is None or not able or now.worker not in (None, *able):
        raise NoWorker
    return now


class JobRunner:
    def __init__(
        self, database: Database, node_id: str, label: str, handlers: Mapping[str, Handler]
    ) -> None:
        self._database = database
        self._node_id = node_id
        self._label = label
        self._handlers = handlers

    async def run(self, is_able: Callable[[], bool]) -> NoReturn:
        running: set[asyncio.Task[None]] = set()

        async def step() -> None:
            found = await self._database.read(lambda tx: tx.rows(Job, _OPEN, ours=self._label))
            for job in found[: _MOST_AT_ONCE - len(running)]:
                # One that cannot reach OVN answers only if no other has, to say just that.
                is_due = is_able() or abs(time.time() - job.created_at) > 2 * _POLL_INTERVAL
                if is_due and await self._update(_TAKE, job, worker=self._node_id):
                    running.add(task := asyncio.create_task(self._run_one(job)))
                    task.add_done_callback(running.discard)
            await asyncio.sleep(_POLL_INTERVAL)

        try:
            await loops.forever("Taking jobs", step)
        finally:
            for task in running:
                task.cancel()

    async def _run_one(self, job: Job) -> None:
        latest: list[object] = []

        def progress(*state: object) -> None:
            latest[:] = state

        task = asyncio.create_task(self._outcome(job, progress))
        try:
            while not (await asyncio.wait([task], timeout=2 * _POLL_INTERVAL))[0]:
                if not await self._update(_THE_JOB, job, progress=[*latest]):
                    return
            await self._update(_THE_JOB, job, outcome=task.result())
        except Exception as error:
            log.warning("Cannot store the result of a job: %s", error)
            await loops.retry(partial(self._update, _THE_JOB, job, outcome={}))
        finally:
            task.cancel()

    async def _outcome(self, job: Job, progress: Progress) -> Json:
        """Empty: the caller is to do it alone, and then sees the error for itself."""
        try:
            result = await self._handlers[job.request["job"]](job.request, progress)
        except errors.ApiError as error:
            return {"error": [type(error).__name__, error.type, error.message]}
        except Exception as error:
            log.info("A job failed, and is left to its caller: %r", error)
            return {}
        return {"result": msgspec.to_builtins(result)}

    async def _update(self, statement: sa.Update, job: Job, **values: object) -> bool:
        return bool(
            (
                await self._database.write(lambda tx: tx.count(statement, job=job.id, **values))
            ).result
        )
