"""Waits for processes and ends them, through descriptors: an id may have gone to another."""

import asyncio
import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

_TIMEOUT = 2.0

Process = subprocess.Popen[bytes]


def environment() -> dict[str, str]:
    """Options can come from `OS_` variables, the shared secret among them."""
    return {name: value for name, value in os.environ.items() if not name.startswith("OS_")}


async def ended(process: Process) -> int:
    if process.returncode is None:
        loop, is_over = asyncio.get_running_loop(), asyncio.Event()
        descriptor = os.pidfd_open(process.pid)
        loop.add_reader(descriptor, is_over.set)
        try:
            await is_over.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)
    return process.wait()


def end(process: Process) -> None:
    process.kill()
    process.wait()


class Leftovers:
    """The haproxies that an earlier agent, Neutron's or ours, has left in the namespaces."""

    def __init__(self) -> None:
        self._by_namespace = _by_namespace("haproxy")

    def evict(self, namespace: int | None) -> None:
        """Blocks until they have let go of their sockets."""
        for folder in self._by_namespace.pop(namespace, ()):
            _signal(folder, "haproxy", namespace, signal.SIGKILL)


def end_in(namespace: int | None, program: str) -> None:
    """Ends a program in one of our network namespaces, whoever has started it. It blocks."""
    for folder in _by_namespace(program).get(namespace, ()):
        for number in (signal.SIGTERM, signal.SIGKILL):
            _signal(folder, program, namespace, number)


def _by_namespace(program: str) -> dict[int | None, list[Path]]:
    found: dict[int | None, list[Path]] = {}
    for folder in Path("/proc").glob("[0-9]*"):
        if namespace := _namespace_of(folder, program):
            found.setdefault(namespace, []).append(folder)
    return found


def _signal(folder: Path, program: str, namespace: int | None, number: int) -> None:
    """And waits a while for the process to end."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        descriptor = os.open(folder, os.O_DIRECTORY)
        try:
            if _namespace_of(folder, program) == namespace:
                signal.pidfd_send_signal(descriptor, number)
        finally:
            os.close(descriptor)
    deadline = time.monotonic() + _TIMEOUT
    while _namespace_of(folder, program) == namespace and time.monotonic() < deadline:
        time.sleep(0.002)


def _namespace_of(folder: Path, program: str) -> int | None:
    with contextlib.suppress(OSError):
        if (folder / "comm").read_bytes() == f"{program}\n".encode():
            return (folder / "ns/net").stat().st_ino
    return None
