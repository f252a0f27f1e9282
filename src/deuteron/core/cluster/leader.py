"""The worker that holds an OVSDB lock runs the periodic tasks.

The lock is no fence: a paused holder may go on after another has taken over. So each task is safe
to run twice.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple, NoReturn

from deuteron.core import loops
from deuteron.core.ovsdb.client import Client

log = logging.getLogger(__name__)

# Neutron's maintenance worker takes the same one.
LOCK = "ovn_db_inconsistencies_periodics"


class Task(NamedTuple):
    name: str
    # Seconds from the end of one run to the start of the next. None: it runs once.
    pause: float | None
    run: Callable[[], Awaitable[object]]


async def lead(client: Client, tasks: Sequence[Task]) -> NoReturn:
    async def step(task: Task) -> None:
        await client.has_lock.wait()
        await task.run()
        await loops.wait(asyncio.Event(), task.pause)

    await client.has_lock.wait()
    log.info("This worker leads")
    await asyncio.gather(*(loops.forever(task.name, partial(step, task)) for task in tasks))
    raise AssertionError("the tasks never end")
