"""The agent's traffic ledger counts each packet once."""

import pytest

from deuteron.agent.monitor.ledger import Ledger
from deuteron.agent.monitor.readings import Reading
from deuteron.agent_protocol.monitor import Counts, Subject


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ledger"


def read(ledger, count, age):
    ledger.record([Reading("flow", age, Subject("port"), Counts(count, 1))])


def total(batch):
    return sum(counts.ingress_bytes for _, counts in batch.counts)


def started(file):
    read(ledger := Ledger(file), 100, 1)
    first = ledger.next_batch("")
    assert total(first) == 0
    return ledger, first.id


def test_a_batch_is_repeated_until_it_is_acknowledged_even_after_a_restart(file):
    ledger, last = started(file)
    read(ledger, 130, 2)
    batch = ledger.next_batch(last)
    read(ledger := Ledger(file), 135, 3)
    assert (total(batch), ledger.next_batch(last)) == (30, batch)
    assert total(ledger.next_batch(batch.id)) == 5


@pytest.mark.parametrize(("count", "age"), [(40, 5), (140, 0.5)])
def test_a_counter_that_has_started_again_counts_whole(file, count, age):
    ledger, last = started(file)
    read(ledger, count, age)
    assert total(ledger.next_batch(last)) == count


def test_what_another_agent_may_have_reported_is_dropped(file):
    ledger, _ = started(file)
    read(ledger, 130, 2)
    assert total(ledger.next_batch("of another agent")) == 0
