"""What a peer that is away, silent or unwilling may not cost."""

import asyncio
import logging
import shutil
import threading
from types import SimpleNamespace

import pytest

from deuteron.core import outbox
from deuteron.core.db.database import Database, transact
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.errors import Unavailable
from deuteron.core.fair_queue import PoolUser
from deuteron.core.outbox import sender
from deuteron.core.placement import AllocationChange
from deuteron.integrations import backlog
from deuteron.integrations.bus import rpc, senders
from deuteron.integrations.placement.allocations import PlacementAllocations
from harness.amqp import refusing_broker
from tests.core.test_config import DATABASE, load
from tests.integrations.test_options import NOTIFY, SRIOV

NOTIFICATION = {"context": {}, "type": "port.create.end", "payload": {}}


@pytest.fixture
def database(tmp_path, _empty_database):
    database = Database(f"sqlite:///{shutil.copy(_empty_database, tmp_path)}")
    yield database
    database.close()


def post(database, peer, *subjects, age=0):
    def work(tx):
        tx.now -= age
        for subject in subjects:
            outbox.post(tx, peer, subject, NOTIFICATION)

    transact(database.writer, work)


def waiting(database):
    statement = OutboxMessage.table.select().order_by(OutboxMessage.id)
    return transact(database.reader, lambda tx: tx.rows(OutboxMessage, statement)).result


def run_until(work, condition):
    async def run():
        task = asyncio.ensure_future(work)
        async with asyncio.timeout(20):
            while not condition():
                assert not (await asyncio.wait([task], timeout=0.01))[0], task

    asyncio.run(run())


def deliver_until(outbox_sender, condition):
    outbox_sender.has_work.set()
    run_until(outbox_sender.run(lambda _peer: True), condition)


def test_a_broker_that_refuses_us_ends_no_worker(tmp_path, caplog):
    with refusing_broker() as broker:
        settings = load(tmp_path, f"{DATABASE}[DEFAULT]\ntransport_url = {broker.url}\n{SRIOV}")
        runner = SimpleNamespace(settings=settings)
        run_until(rpc.serve(runner, settings.integrations.bus), lambda: broker.refusals >= 2)
    assert caplog.text.count("ACCESS_REFUSED") == 1


def test_a_broker_that_refuses_us_costs_no_notification(tmp_path, database, caplog):
    post(database, "notifications", "port")
    with refusing_broker() as broker:
        settings = load(tmp_path, f"{DATABASE}{NOTIFY}transport_url = {broker.url}\n")
        outbox_sender = senders.notifier(database, settings.integrations.bus)
        deliver_until(outbox_sender, lambda: all(each.attempts for each in waiting(database)))
    assert [each.subject for each in waiting(database)] == ["port"]
    assert ("ACCESS_REFUSED" in caplog.text, "secret" in caplog.text) == (True, False)


def test_only_the_bus_and_peers_that_are_off_lose_their_oldest_messages(database, caplog):
    two_days = 2 * 24 * 3600
    post(database, "notifications", "n1", "n2", "n3", "n4")
    post(database, "nova", "v1", "v2", "v3", age=two_days)
    post(database, "ironic", "old", age=two_days)
    post(database, "ironic", "recent")
    with caplog.at_level(logging.WARNING):
        asyncio.run(backlog.trim(database, ["nova", "notifications"], most=2))
    assert [each.subject for each in waiting(database)] == ["n3", "n4", "v1", "v2", "v3", "recent"]
    assert "Dropped the 2 oldest messages for notifications" in caplog.text


def test_a_lease_that_cannot_be_renewed_starts_no_second_sending(database, monkeypatch):
    sent, has_failed = [], threading.Event()

    def renew(*_, **__):
        has_failed.set()
        raise Unavailable("ServiceUnavailable", "The database is unavailable.")

    async def send(messages):
        sent.extend(each.subject for each in messages)
        await asyncio.to_thread(has_failed.wait, 20)
        return [each.id for each in messages]

    monkeypatch.setattr(sender, "_LEASE", 0.03)
    monkeypatch.setattr(outbox, "renew", renew)
    post(database, "nova", "port")
    deliver_until(sender.OutboxSender(database, "nova", send), lambda: not waiting(database))
    assert sent == ["port"]


def test_a_silent_placement_leaves_threads_for_novas_events_and_for_other_projects():
    answers = threading.Event()

    def swap(path, _edit):
        return path.endswith("other") or answers.wait(20)

    allocations = PlacementAllocations(SimpleNamespace(swap=swap))

    def apply(name):
        return allocations.apply(AllocationChange(name, "rp", {}), PoolUser(name, 2))

    async def run():
        requests = asyncio.gather(*(apply("busy") for _ in range(40)))
        await asyncio.wait_for(asyncio.create_task(apply("other")), 10)
        await asyncio.wait_for(asyncio.create_task(asyncio.to_thread(answers.set)), 10)
        await requests

    asyncio.run(run())
