"""Keeps a number of forked workers running, and takes them along when it ends."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

log = logging.getLogger(__name__)

_GRACE = 10.0
_PAUSE_BEFORE_RESTART = 0.5


class _Stop(Exception):
    pass


def supervise(work: Callable[[], None], count: int) -> None:
    # Nobody writes to this pipe. It closes when we end, however we end.
    lifeline, ours = os.pipe()
    workers: list[BaseProcess] = []
    _on_stop_signals(_stop)
    try:
        while True:
            while len(workers) < count:
                fork = multiprocessing.get_context("fork")
                workers.append(fork.Process(target=_child, args=(work, lifeline, ours)))
                workers[-1].start()
            wait([worker.sentinel for worker in workers])
            time.sleep(_PAUSE_BEFORE_RESTART)
            for dead in [worker for worker in workers if not worker.is_alive()]:
                log.error("Worker %s ended with %s; starting another", dead.pid, dead.exitcode)
                workers.remove(dead)
    except _Stop:
        log.info("Stopping")
    finally:
        _on_stop_signals(signal.SIG_IGN)
        _end([worker for worker in workers if worker.pid])


def _end(workers: list[BaseProcess]) -> None:
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + _GRACE
    for worker in workers:
        worker.join(max(0.0, deadline - time.monotonic()))
        worker.kill()
        worker.join()


def _stop(*_: object) -> None:
    raise _Stop


def _on_stop_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handler)


def _child(work: Callable[[], None], lifeline: int, supervisors_end: int) -> None:
    os.close(supervisors_end)
    _on_stop_signals(signal.SIG_DFL)

    def follow_the_supervisor() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=follow_the_supervisor, daemon=True).start()
    work()
