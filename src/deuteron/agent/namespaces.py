"""Makes, enters and removes named network namespaces. These calls block."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pyroute2 import netns

from deuteron.core import names

T = TypeVar("T")

_FOLDER = Path("/var/run/netns")
_CLONE_NEWNET = 0x40000000
# The first namespace also makes the folder a shared mount, which must happen once.
_creating = threading.Lock()


@dataclass(frozen=True)
class Namespaces:
    """Those whose name is this prefix and the id of a resource."""

    prefix: str

    def present(self) -> set[str]:
        ids = (path.name.removeprefix(self.prefix) for path in _FOLDER.glob(f"{self.prefix}*"))
        return set(filter(names.is_uuid, ids))

    def inode(self, id_: str) -> int | None:
        """Tells a namespace from an earlier one of the same name. None if there is none."""
        try:
            status = self._path(id_).stat()
        except OSError:
            return None
        # A crash between making the file and mounting on it leaves a plain file.
        return status.st_ino if status.st_dev == Path("/proc/self/ns/net").stat().st_dev else None

    def ensure(self, id_: str) -> None:
        def create() -> None:
            if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            netns.attach(self.prefix + id_, "thread-self")

        if self.inode(id_) is None:
            with _creating:
                self.remove(id_)
                _in_a_thread_of_its_own(create)

    def remove(self, id_: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            netns.remove(self.prefix + id_)

    def inside(self, id_: str, work: Callable[[], T]) -> T:
        def enter_and_work() -> T:
            netns.setns(str(self._path(id_)), flags=0, fork=False)
            return work()

        return _in_a_thread_of_its_own(enter_and_work)

    def _path(self, id_: str) -> Path:
        return _FOLDER / (self.prefix + id_)


# By network, and by router.
METADATA, VPN = Namespaces(names.METADATA_PREFIX), Namespaces("qvpn-")


def _in_a_thread_of_its_own(work: Callable[[], T]) -> T:
    """A thread stays in the namespace that it has entered."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()
