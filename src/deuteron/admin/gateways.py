import time
from collections.abc import Iterator
from functools import partial

from deuteron.admin.database import AdminDatabase
from deuteron.features.routers import drain
from deuteron.features.routers.drain import Move


def rebalance(database: AdminDatabase, pace: float, *, dry_run: bool) -> Iterator[Move]:
    """Each move, once it is in OVN. `pace`: the seconds between two."""
    pause = 0.0
    for move, chassis in database.read(drain.plan_rebalance):
        time.sleep(pause)
        if dry_run or database.write(
            partial(drain.promote, router_id=move.router_id, chassis=chassis)
        ):
            yield move
            pause = 0.0 if dry_run else pace
