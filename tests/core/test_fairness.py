"""The order in which waiting work is served. `scripts/bench neighbours` shows the times."""

import asyncio
import os
import signal
import socket
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from deuteron.core.api import admission
from deuteron.core.fair_queue import OWN_LOOPS, FairQueue, PoolUser
from deuteron.core.keys import Key
from deuteron.core.reconcile.key_queue import KeyQueue
from deuteron.lab.processes import wait_for
from harness import fleet
from harness.project import Project


def keys(name, count):
    return [Key(name, str(number)) for number in range(count)]


def batches(queue):
    while batch := queue.take():
        yield batch
        queue.note_done()


def test_a_small_request_passes_a_large_one_and_every_key_is_taken_once():
    queue = KeyQueue()
    queue.add_large("a", keys("large", 1000))
    taken = batches(queue)
    first = next(taken)
    queue.add_small("b", [*keys("small", 1), Key("large", "999")])
    assert (second := next(taken)) == [Key("small", "0"), Key("large", "999")]
    rest = [key for batch in taken for key in batch]
    assert sorted(first + second + rest) == sorted(keys("large", 1000) + keys("small", 1))


def test_large_requests_of_two_projects_take_turns():
    queue = KeyQueue()
    queue.add_large("a", keys("a", 1000))
    queue.add_large("b", keys("b", 200))
    assert [batch[0].kind for batch in batches(queue)][:5] == list("ababa")


def test_busy_projects_leave_threads_to_another_and_to_the_servers_own_loops():
    async def run():
        queue, served = FairQueue(6), []

        async def use(user):
            await queue.acquire(user)
            served.append(user)

        a, b, c, d = (PoolUser(name, 2) for name in "abcd")
        tasks = [asyncio.create_task(use(user)) for user in [a] * 50 + [b] * 50 + [c, d, OWN_LOOPS]]
        await asyncio.sleep(0)
        assert served == [a, a, b, b, c, OWN_LOOPS]
        for user in a, a, b:
            queue.release(user)
        await asyncio.sleep(0)
        assert d in served[6:]
        for task in tasks:
            task.cancel()

    asyncio.run(run())


@pytest.mark.parametrize("sent", [1, 2**20 + 2**19])
def test_unfinished_requests_are_bounded_for_their_project_alone(own_lab, sent):
    own_lab.start_server()
    most = min(admission.MOST_REQUESTS, admission.MOST_BODY_BYTES // sent)
    with Project(own_lab, roles="member,reader") as greedy, Project(own_lab) as other:
        head = (
            f"POST /v2.0/networks HTTP/1.1\r\nHost: a\r\nX-Project-Id: {greedy.id}\r\n"
            f"X-Roles: member\r\nContent-Length: {2**21}\r\n\r\n"
        )

        def create():
            return greedy.request(
                "POST", "networks", b'{"network": {}, "a": 1}' + b" " * (sent - 1)
            )

        with ExitStack() as stack:
            for _ in range(most):
                client = stack.enter_context(
                    socket.create_connection(("127.0.0.1", own_lab.server.port))
                )
                client.sendall(head.encode() + b" " * sent)
            reply = wait_for("a refusal", lambda: (found := create()).status == 429 and found)
            assert reply.headers["Retry-After"] == "1"
            assert other.network()
        wait_for("room", lambda: create().status != 429)


def test_a_project_runs_one_diagnosis_at_a_time(lab, project):
    worker = fleet.ovn_worker(lab.server)
    path = f"explanations/port/{project.port(project.network())['id']}"

    def explain(_):
        with Project(lab, project.id, "member,reader") as member:
            return member.request("GET", path).status

    with ThreadPoolExecutor(3) as pool:
        os.kill(worker, signal.SIGSTOP)
        try:
            # Each of the two API workers admits one.
            asked = [pool.submit(explain, number) for number in range(3)]
            first, *_ = wait(asked, return_when=FIRST_COMPLETED).done
        finally:
            os.kill(worker, signal.SIGCONT)
    assert first.result() == 429
    assert {each.result() for each in asked} == {200, 429}
    assert explain(None) == 200
