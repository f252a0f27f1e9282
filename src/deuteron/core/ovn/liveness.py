"""Pings the chassis: each living ovn-controller echoes a new `nb_cfg` into SB.

The time of the last ping is kept in NB, so that all workers together send one per interval.
"""

import asyncio
import contextlib
from datetime import UTC, datetime
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client, Rejected
from deuteron.core.ovsdb.replica import Row
from deuteron.core.ovsdb.session import Disconnected

_LAST_PING = "neutron:liveness_check_at"


async def ping_chassis(client: Client, agent_down_time: int) -> NoReturn:
    interval = max(agent_down_time // 2, 1)

    async def step() -> None:
        await client.connected.wait()
        row, now = client.replica.only_row(nb_tables.GLOBAL), datetime.now(UTC)
        if row is None:
            await asyncio.sleep(1)
            return
        age = seconds_since_ping(row, now)
        if abs(age) < interval:
            await asyncio.sleep(interval - abs(age))
            return
        stamp = ops.map_edits("external_ids", {_LAST_PING: str(now)})
        try:
            with contextlib.suppress(Disconnected):
                await client.transact(
                    [
                        ops.require_row(
                            nb_tables.GLOBAL, row["_uuid"], ("nb_cfg", "==", row["nb_cfg"])
                        ),
                        ops.mutate(nb_tables.GLOBAL, row["_uuid"], ("nb_cfg", "+=", 1), *stamp),
                    ]
                )
        except Rejected as error:
            if not error.is_conflict:
                raise

    await loops.forever("Pinging the chassis", step)


async def ping_now(north: Client) -> int:
    """Returns the number with which each living chassis will answer."""
    await north.connected.wait()
    (uuid,) = rows = north.replica.tables[nb_tables.GLOBAL]
    await north.transact([ops.mutate(nb_tables.GLOBAL, uuid, ("nb_cfg", "+=", 1))])
    await north.catch_up()
    return int(rows[uuid]["nb_cfg"])


def seconds_since_ping(nb_global: Row, now: datetime) -> float:
    stamp = nb_global["external_ids"].get(_LAST_PING, "")
    try:
        return (now - datetime.fromisoformat(stamp)).total_seconds()
    except (ValueError, TypeError):
        return float("inf")
