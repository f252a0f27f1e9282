"""Makes, enters and removes the networks' namespaces. These calls block."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from pyroute2 import netns

from deuteron.core import names

T = TypeVar("T")

_FOLDER = Path("/var/run/netns")
_CLONE_NEWNET = 0x40000000
# The first namespace also makes the folder a shared mount, which must happen once.
_creating = threading.Lock()


def present() -> set[str]:
    """The ids of the networks that have one."""
    found = _FOLDER.glob(f"{names.METADATA_PREFIX}*")
    return set(filter(names.is_uuid, (p.name.removeprefix(names.METADATA_PREFIX) for p in found)))


def inode(network_id: str) -> int | None:
    """Tells a namespace from an earlier one of the same name. None if there is none."""
    try:
        status = _path(network_id).stat()
    except OSError:
        return None
    # A crash between making the file and mounting on it leaves a plain file.
    return status.st_ino if status.st_dev == Path("/proc/self/ns/net").stat().st_dev else None


def ensure(network_id: str) -> None:
    def create() -> None:
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        netns.attach(names.metadata_name(network_id), "thread-self")

    if inode(network_id) is None:
        with _creating:
            remove(network_id)
            _in_a_thread_of_its_own(create)


def remove(network_id: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        netns.remove(names.metadata_name(network_id))


def inside(network_id: str, work: Callable[[], T]) -> T:
    def enter_and_work() -> T:
        netns.setns(str(_path(network_id)), flags=0, fork=False)
        return work()

    return _in_a_thread_of_its_own(enter_and_work)


def _path(network_id: str) -> Path:
    return _FOLDER / names.metadata_name(network_id)


def _in_a_thread_of_its_own(work: Callable[[], T]) -> T:
    """A thread stays in the namespace that it has entered."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()
