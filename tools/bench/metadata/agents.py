"""Starts our agent with either front end, and finds an agent's processes."""

import contextlib
from pathlib import Path

from deuteron.lab.hosts import Host
from deuteron.lab.processes import Daemon


def start_deuteron(host: Host, frontend: str) -> Daemon:
    host.restart_agent({"deuteron": {"metadata_frontend": frontend}})
    return host.agent


def processes(host: Host) -> set[Path]:
    """All in the lab, as their folders in /proc."""
    lab, found = Path(f"/proc/{host.namespace.pid}/ns/pid").readlink(), set()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "ns/pid").readlink() == lab and (folder / "cmdline").read_bytes():
                found.add(folder)
    return found
