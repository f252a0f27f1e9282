"""Keeps some forked workers running, and takes them along when it ends."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from deuteron.core.cluster import local_processes

log = logging.getLogger(__name__)

_GRACE = 10.0
_PAUSE_BEFORE_RESTART = 0.5
_LONGEST_STOP = 5.0
# Loading a large cloud on a busy machine keeps a healthy worker silent for a good while.
_LONGEST_SILENCE = 300.0

# It is given a function to call every second or so.
Work = Callable[[Callable[[], None]], None]


class _Stop(Exception):
    pass


class _Worker:
    def __init__(self, work: Work, pipe: tuple[int, int]) -> None:
        self.work = work
        fork = multiprocessing.get_context("fork")
        self._last_heartbeat = fork.RawValue("d", time.monotonic())
        self.process = fork.Process(target=_child, args=(partial(work, self._beat), *pipe))

    def _beat(self) -> None:
        self._last_heartbeat.value = time.monotonic()

    def is_stuck(self) -> bool:
        """It may hold locks that the others wait for."""
        silence = time.monotonic() - self._last_heartbeat.value
        is_stopped = local_processes.state(self.process.pid) == "T"
        return bool(silence > (_LONGEST_STOP if is_stopped else _LONGEST_SILENCE))


def supervise(
    first_to_end: Sequence[Work], last_to_end: Sequence[Work], before_stopping: Callable[[], None]
) -> None:
    """The first need the last to finish their requests."""
    # Nobody writes to this pipe. It closes when we end, however we end.
    pipe = os.pipe()
    workers: list[_Worker] = []
    _on_stop_signals(_stop)
    # A collection would write to each page that the workers share.
    gc.collect()
    gc.freeze()
    try:
        while True:
            missing = Counter([*first_to_end, *last_to_end]) - Counter(
                each.work for each in workers
            )
            for work in missing.elements():
                workers.append(_Worker(work, pipe))
                workers[-1].process.start()
            if wait([worker.process.sentinel for worker in workers], timeout=1):
                time.sleep(_PAUSE_BEFORE_RESTART)
            workers = [worker for worker in workers if _goes_on(worker)]
    except _Stop:
        log.info("Stopping")
    finally:
        _on_stop_signals(signal.SIG_IGN)
        before_stopping()
        for group in first_to_end, last_to_end:
            _end([each.process for each in workers if each.process.pid and each.work in group])


def _goes_on(worker: _Worker) -> bool:
    process = worker.process
    if not process.is_alive():
        log.error("Worker %s ended with %s; starting another", process.pid, process.exitcode)
        return False
    if worker.is_stuck():
        log.error("Worker %s has stopped responding; ending it", process.pid)
        process.kill()
    return True


def _end(workers: Sequence[BaseProcess]) -> None:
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


def _child(work: Callable[[], None], read_end: int, write_end: int) -> None:
    os.close(write_end)
    _on_stop_signals(signal.SIG_DFL)

    def follow_the_supervisor() -> None:
        os.read(read_end, 1)
        os._exit(1)

    threading.Thread(target=follow_the_supervisor, daemon=True).start()
    work()
