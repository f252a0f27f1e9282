"""Requests that share a transaction."""

import asyncio

from deuteron.core.db.database import Committed
from deuteron.core.errors import Unavailable
from deuteron.core.group_commit import GroupCommit


def serve(requests, cancelled=None):
    """What each request hears, and what each transaction stored. `lost` commits, and fails."""
    stored = []

    async def commit(batch):
        await asyncio.sleep(0)
        if "bad" in batch:
            raise ValueError("bad")
        stored.append(list(batch))
        if "lost" in batch:
            raise Unavailable("ServiceUnavailable", "lost")
        return Committed([request.upper() for request in batch], set(), set())

    async def all_at_once():
        together = GroupCommit(commit)
        calls = [asyncio.create_task(together.commit("one network", each)) for each in requests]
        await asyncio.sleep(0)
        if cancelled:
            calls[cancelled].cancel()
        return await asyncio.gather(*calls, return_exceptions=True)

    heard = asyncio.run(all_at_once())
    return [
        type(each) if isinstance(each, BaseException) else each.result for each in heard
    ], stored


def test_those_that_had_to_wait_share_one_transaction():
    assert serve("abc") == (["A", "B", "C"], [["a"], ["b", "c"]])


def test_a_crowd_is_served_in_order_and_in_bounded_parts():
    heard, stored = serve(requests := [str(number) for number in range(70)])
    assert heard == requests
    assert list(map(len, stored)) == [1, 32, 32, 5]


def test_a_refused_request_does_not_take_the_others_along():
    heard, stored = serve(["bad", "a", "bad", "b"])
    assert (heard, stored) == ([ValueError, "A", ValueError, "B"], [["a"], ["b"]])


def test_a_commit_that_may_have_happened_is_not_repeated():
    heard, stored = serve(["a", "b", "lost"])
    assert (heard, stored) == (["A", Unavailable, Unavailable], [["a"], ["b", "lost"]])


def test_a_request_that_is_cancelled_while_it_waits_is_not_stored():
    assert serve("abc", cancelled=1) == (["A", asyncio.CancelledError, "C"], [["a"], ["c"]])
