"""Statements that wait, and travel together, must act as if each had been sent at once."""

import pytest
import sqlalchemy as sa

from deuteron.core.db import database, schema
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.tables import IdempotencyKey, NamedLock, QuotaUsage, SharedSettings
from deuteron.core.errors import Unavailable

ALL = sa.select(NamedLock.table).order_by(NamedLock.name)
COUNT_UP = NamedLock.table.update().values(lock_version=NamedLock.lock_version + 1)


@pytest.fixture(scope="module")
def _engine(sql):
    engine = create_engine(sql.new_database(), writes=True)
    schema.upgrade(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def run(_engine):
    transact(_engine, lambda tx: tx.run(NamedLock.table.delete()))
    return lambda work: transact(_engine, work).result


def rows(*names):
    return [NamedLock(name=name) for name in names]


@pytest.mark.parametrize("count", [1, 4, 5, 200])
def test_writes_keep_their_order_and_each_statement_gets_its_own_answer(run, count):
    names = [f"{number:03}" for number in range(count)]

    def work(tx):
        tx.insert(*rows(*names))
        for _ in names:
            tx.run(COUNT_UP)
        tx.insert(*rows("last"))
        assert tx.count(COUNT_UP) == count + 1
        tx.delete(NamedLock.name, ["last"])

    run(work)
    assert run(lambda tx: tx.all(ALL)) == [(name, count + 1) for name in names]


def test_a_failure_just_before_the_commit_keeps_nothing(run, monkeypatch):
    monkeypatch.setattr(database, "_ATTEMPTS", 2)

    def work(tx):
        tx.all(ALL)
        for name in "aba":
            tx.insert(*rows(name))

    with pytest.raises(Unavailable):
        run(work)
    assert run(lambda tx: tx.all(ALL)) == []


def test_text_that_looks_like_more_statements_stays_text(run):
    names = ["'; DELETE FROM locks; --", "\\'; COMMIT; #", "%s %(a)s %", "/*", "\U0001f600\\"]

    def work(tx):
        for name in names:
            tx.insert(*rows(name))
        return tx.all(ALL)

    assert sorted(name for name, _ in run(work)) == sorted(names)


def test_more_than_a_server_takes_in_one_packet(run):
    body, names = ["x" * 2**19], [f"large {number}" for number in range(40)]

    def work(tx):
        for name in names:
            tx.insert(SharedSettings(name=name, body=body))
        assert tx.select(SharedSettings.name, names[-1:])[0].body == body
        return tx.count(SharedSettings.table.delete())

    assert run(work) == len(names)


def test_an_answer_is_not_used_again_after_a_write_to_its_table(run):
    def work(tx):
        tx.lock_named("held")
        before = tx.select(NamedLock.name, ["a"])
        tx.insert(*rows("a"))
        return before, tx.select(NamedLock.name, ["a"]), tx.select(NamedLock.name, ["b"])

    assert run(work) == ([], rows("a"), [])


def test_an_answer_is_not_used_again_after_a_write_to_a_table_of_its_subquery(run):
    query = sa.select(NamedLock.name).where(sa.exists().where(QuotaUsage.table.alias().c.used > 0))

    def work(tx):
        tx.lock_named("held")
        before = tx.values(query)
        tx.insert(QuotaUsage(project_id="a", resource="port", used=1))
        return before, tx.values(query), tx.count(QuotaUsage.table.delete())

    assert run(work) == ([], ["held"], 1)


def test_a_fault_of_ours_is_not_taken_for_a_race(run):
    attempts = []

    def work(tx):
        attempts.append(tx)
        tx.insert(NamedLock(name="a", lock_version=None))

    with pytest.raises(sa.exc.IntegrityError):
        run(work)
    assert len(attempts) == 1


def test_a_query_that_is_asked_early_still_sees_our_later_writes(run):
    def work(tx, name, writes):
        tx.lock_named("first")
        tx.start_routine("test", {"name": name})
        if writes:
            tx.insert(*rows(name))
        return [row.name for row in tx.select(NamedLock.name, [name])]

    for name in "abc":
        assert run(lambda tx, name=name: work(tx, name, writes=False)) == []
    assert run(lambda tx: work(tx, "d", writes=True)) == ["d"]


@pytest.mark.parametrize("count", [1, 3, 450])
def test_like_updates_reach_just_their_rows_and_keep_their_order(run, count):
    ids = [f"{number:03}" for number in range(count + 1)]

    def work(tx):
        tx.insert(*(IdempotencyKey(id=id_, reply={}) for id_ in ids))
        for id_ in ids[1:]:
            tx.set_value(IdempotencyKey.request, id_, "first")
        tx.set_value(IdempotencyKey.request, ids[-1], "second")
        seen = [row.request for row in tx.select(IdempotencyKey.id, ids)]
        tx.set_value(IdempotencyKey.reply, ids[0], {"a": 1})
        tx.set_value(IdempotencyKey.reply, ids[1], {"a": True})
        return seen

    assert run(work) == ["", *["first"] * (count - 1), "second"]
    replies = run(lambda tx: [row.reply for row in tx.select(IdempotencyKey.id, ids[:2])])
    assert repr(replies) == "[{'a': 1}, {'a': True}]"
    run(lambda tx: tx.delete(IdempotencyKey.id, ids))
