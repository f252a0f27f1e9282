"""What processes use. Each is given as its folder in /proc."""

import contextlib
import os
import time
from pathlib import Path

from deuteron.lab.processes import Daemon, wait_for


def family(*daemons: Daemon) -> set[Path]:
    """Their process groups."""
    groups, found = {daemon.process.pid for daemon in daemons}, set()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(folder.name)) in groups and (folder / "cmdline").read_bytes():
                found.add(folder)
    return found


def mebibytes(folders: set[Path]) -> float:
    """By proportional set size, so that a page shared by a hundred haproxies counts once."""
    lines = (line for each in folders for line in (each / "smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def cpu_seconds(folders: set[Path]) -> float:
    """Of the threads that are alive. Clock ticks would be too coarse."""
    files = (file for each in folders for file in each.glob("task/*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def peak_mebibytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def wait_until_idle(folders: set[Path], timeout: float) -> None:
    """Nothing else shows from outside that they have finished their work."""

    def is_idle() -> bool:
        before = cpu_seconds(folders)
        time.sleep(2)
        return cpu_seconds(folders) - before < 0.1

    wait_for("the processes to come to rest", is_idle, timeout)
