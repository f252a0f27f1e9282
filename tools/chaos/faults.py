"""The faults. Each strikes, yields the seconds for which it lasts, and then mends what it broke."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from deuteron.lab.processes import Daemon, wait_for
from harness import fleet
from harness.relay import Relay
from tools.chaos.stage import Stage

Course = Iterator[float]


class Fault(NamedTuple):
    name: str
    # Two faults never have one target at the same time, so a Raft cluster keeps its quorum.
    target: str
    course: Callable[[Stage, Random], Course]


def _a_worker(stage: Stage, rng: Random) -> int:
    """A descriptor of it, since its id may pass to another process once it has been replaced."""

    def opened() -> int | None:
        pids = [pid for server in stage.servers for pid in fleet.workers(server)]
        with contextlib.suppress(ProcessLookupError, IndexError):
            return os.pidfd_open(rng.choice(pids))
        return None

    return wait_for("a worker", opened, timeout=60)


def _signal_worker(number: int, stage: Stage, rng: Random) -> Course:
    worker = _a_worker(stage, rng)
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(worker, number)
        yield rng.uniform(0.5, 7 if number == signal.SIGSTOP else 1)
        signal.pidfd_send_signal(worker, signal.SIGCONT)
    os.close(worker)


def _kill(daemon: Daemon, rng: Random) -> Course:
    daemon.kill()
    yield rng.uniform(0.2, 3)
    # Without waiting for it, since it may need something that another fault has taken.
    Daemon.start(daemon)


def _freeze(daemon: Daemon, rng: Random) -> Course:
    daemon.signal(signal.SIGSTOP)
    yield rng.uniform(1, 9)
    daemon.signal(signal.SIGCONT)


def _on_server(harm: Callable[[Daemon, Random], Course], stage: Stage, rng: Random) -> Course:
    yield from harm(rng.choice(stage.servers), rng)


def _on_leader(
    harm: Callable[[Daemon, Random], Course], database: str, stage: Stage, rng: Random
) -> Course:
    cluster = getattr(stage.lab.central, database)
    yield from harm(cluster.leader(), rng)
    cluster.wait_until_whole()


def _restart_sql(stage: Stage, rng: Random) -> Course:
    stage.sql.stop()
    yield rng.uniform(0, 2)
    stage.sql.start()


def _lose_reply(relays: Sequence[Relay], to: bytes, after: bytes = b"") -> Course:
    before = sum(relay.replies_lost for relay in relays)
    for relay in relays:
        relay.lose_a_reply(to, after)
    for _ in range(100):
        if sum(relay.replies_lost for relay in relays) == before:
            yield 0.1
    for relay in relays:
        relay.spare_replies()


def _break_nova(stage: Stage, rng: Random) -> Course:
    stage.lab.nova.outage = rng.choice([500, 503, 503, 401])
    yield rng.uniform(1, 5)
    stage.lab.nova.outage = None


FAULTS = (
    Fault("worker killed", "worker", partial(_signal_worker, signal.SIGKILL)),
    Fault("NB leader killed", "nb", partial(_on_leader, _kill, "nb")),
    Fault("Nova broken", "nova", _break_nova),
    Fault("SQL restarted", "sql", _restart_sql),
    Fault("worker frozen", "worker", partial(_signal_worker, signal.SIGSTOP)),
    Fault("NB reply lost", "nb", lambda s, _: _lose_reply(s.nb_relays, b"deuteron:generation")),
    Fault("SQL reply lost", "sql", lambda s, _: _lose_reply([s.sql_relay], b"COMMIT", b"INSERT")),
    Fault("SB leader killed", "sb", partial(_on_leader, _kill, "sb")),
    Fault("server killed", "server", partial(_on_server, _kill)),
    Fault("server frozen", "server", partial(_on_server, _freeze)),
    Fault("NB leader frozen", "nb", partial(_on_leader, _freeze, "nb")),
)


def schedule(count: int, rng: Random) -> list[Fault]:
    """As many of each kind as can be, in a random order."""
    chosen = [FAULTS[number % len(FAULTS)] for number in range(count)]
    rng.shuffle(chosen)
    return chosen
