import asyncio
import threading

import pytest

from deuteron.store.threads import Threads


def test_every_job_runs_once_on_no_more_threads_than_allowed():
    threads, used = Threads(3, "test"), set()

    def job(number, deliver):
        used.add(threading.get_ident())
        deliver(1 / number)

    async def run_all():
        jobs = [threads.run(lambda deliver, n=n: job(n, deliver)) for n in range(500)]
        return await asyncio.gather(*jobs, return_exceptions=True)

    failure, *results = asyncio.run(run_all())
    threads.close()
    assert isinstance(failure, ZeroDivisionError)
    assert results == [1 / number for number in range(1, 500)]
    assert len(used) <= 3


def test_a_result_comes_before_its_job_ends_and_a_cancelled_job_never_starts():
    threads, may_end, started = Threads(1, "test"), threading.Event(), []

    def slow(deliver):
        deliver("early")
        may_end.wait(60)
        raise OSError("too late to matter")

    async def run_both():
        first, second = threads.run(slow), threads.run(started.append)
        assert await first == "early"
        second.cancel()
        may_end.set()
        with pytest.raises(KeyError):
            await threads.run(lambda _deliver: {}["missing"])

    asyncio.run(run_both())
    threads.close()
    assert started == []
