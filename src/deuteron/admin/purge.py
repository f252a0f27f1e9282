"""Purges a project without a server. The running servers carry the deletions to OVN."""

import asyncio
import getpass
import uuid
from collections.abc import Callable
from dataclasses import replace

from deuteron.admin.database import AdminDatabase
from deuteron.core.keys import Key
from deuteron.core.request_id import REQUEST_ID
from deuteron.core.resources import purge
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.runner import unless_frozen


def run(
    database: AdminDatabase, project_id: str, progress: Callable[[int, int], None]
) -> purge.Outcome:
    """Returns once the deletions are in OVN."""
    caller, marked = replace(SYSTEM, user_name=f"{_login()} (deuteron purge)"), set[Key]()
    REQUEST_ID.set(f"req-{uuid.uuid4()}")

    async def read(work: Callable[[Context], object]) -> object:
        return database.read(work)

    async def write(work: Callable[[Context], object]) -> None:
        def attempt(ctx: Context) -> None:
            unless_frozen(work, replace(ctx, caller=caller))
            ctx.tx.leaves_keys_to_servers = True

        marked.update(database.commit(attempt).marked)
        # Here Ctrl-C ends it, between two transactions.
        await asyncio.sleep(0)

    outcome = asyncio.run(purge.purge(read, write, project_id, progress))
    database.wait_for(marked)
    return outcome


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under an id that has no name.
        return "unknown"
