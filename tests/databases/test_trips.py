"""Statements that wait, and travel together, must act as if each had been sent at once."""

import pytest
import sqlalchemy as sa

from deuteron.model.errors import Unavailable
from deuteron.store import database, schema
from deuteron.store.database import transact
from deuteron.store.engines import create_engine
from deuteron.store.tables import locks, published_settings

ALL = sa.select(locks).order_by(locks.c.name)
COUNT_UP = locks.update().values(turn=locks.c.turn + 1)


@pytest.fixture(scope="module")
def _engine(sql):
    engine = create_engine(sql.new_database(), writes=True)
    schema.upgrade(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def run(_engine):
    transact(_engine, lambda tx: tx.run(locks.delete()))
    return lambda work: transact(_engine, work).result


def rows(*names):
    return [{"name": name, "turn": 0} for name in names]


@pytest.mark.parametrize("count", [1, 4, 5, 200])
def test_writes_keep_their_order_and_each_statement_gets_its_own_answer(run, count):
    names = [f"{number:03}" for number in range(count)]

    def work(tx):
        tx.insert(locks, *rows(*names))
        for _ in names:
            tx.run(COUNT_UP)
        tx.insert_later(locks, *rows("last"))
        assert tx.count(COUNT_UP) == count + 1
        tx.delete(locks.c.name, ["last"])

    run(work)
    assert run(lambda tx: tx.all(ALL)) == [(name, count + 1) for name in names]


@pytest.mark.parametrize("write", ["insert", "insert_later"])
def test_an_expected_answer_is_not_used_after_a_write_to_its_table(run, write):
    def work(tx):
        tx.expect_rows(locks.c.name, ["a"])
        getattr(tx, write)(locks, *rows("a"))
        return tx.select(locks.c.name, ["a"])

    assert run(work) == [("a", 0)]


def test_an_expected_answer_serves_only_its_own_parameters(run):
    def work(tx):
        tx.insert(locks, *rows("a", "b"))
        tx.expect_rows(locks.c.name, ["a"])
        return tx.select(locks.c.name, ["b"]), tx.select(locks.c.name, ["a"])

    assert run(work) == ([("b", 0)], [("a", 0)])


def test_a_failure_just_before_the_commit_keeps_nothing(run, monkeypatch):
    monkeypatch.setattr(database, "_ATTEMPTS", 2)

    def work(tx):
        tx.all(ALL)
        for name in "aba":
            tx.insert(locks, *rows(name))

    with pytest.raises(Unavailable):
        run(work)
    assert run(lambda tx: tx.all(ALL)) == []


def test_text_that_looks_like_more_statements_stays_text(run):
    names = ["'; DELETE FROM locks; --", "\\'; COMMIT; #", "%s %(a)s %", "/*", "\U0001f600\\"]

    def work(tx):
        for name in names:
            tx.insert(locks, *rows(name))
        return tx.all(ALL)

    assert sorted(row.name for row in run(work)) == sorted(names)


def test_more_than_a_server_takes_in_one_packet(run):
    body, names = ["x" * 2**19], [f"large {number}" for number in range(40)]

    def work(tx):
        for name in names:
            row = {"name": name, "projection_version": 0, "saved_at": 0.0, "body": body}
            tx.insert(published_settings, row)
        assert tx.select(published_settings.c.name, names[-1:])[0].body == body
        return tx.count(published_settings.delete())

    assert run(work) == len(names)


def test_many_rows_are_not_left_for_the_last_trip(run):
    """A server ends a transaction that stays silent for long."""

    def work(tx):
        tx.insert(locks, *rows(*map(str, range(100))))
        tx.insert(locks, *rows("last"))
        unsent = tx.unsent()
        return [len(errand.arguments) for errand in unsent], len(tx.all(ALL))

    assert run(work) == ([1], 100)
