"""Starts the agents that are compared, and reads what their processes use."""

import contextlib
import os
import time
from pathlib import Path

from deuteron.lab.hosts import Host
from deuteron.lab.processes import Daemon, environment, wait_for
from deuteron.lab.server import write_config


def start_deuteron(host: Host, frontend: str) -> Daemon:
    host.restart_agent({"deuteron": {"metadata_frontend": frontend}})
    return host.agent


def start_neutron(host: Host, program: Path) -> Daemon:
    """From the same file as ours, and otherwise with its defaults."""
    extra = host.home / "neutron.ini"
    # It is root already.
    write_config(
        extra, {"agent": {"root_helper": "env"}, "oslo_concurrency": {"lock_path": "/run/agent"}}
    )
    # It looks its haproxies up by id, and so needs the lab's own /proc. Its namespaces are shared.
    host.namespace.script(
        "mkdir -p /run/netns /run/agent", "mount --bind --make-shared /run/netns /run/netns"
    )
    argv = [
        *("unshare", "--mount-proc", "--propagation=unchanged", program),
        *(f"--config-file={file}" for file in (host.agent_config, extra)),
    ]
    env = {"PATH": f"{program.parent}:{environment()['PATH']}", "XDG_CACHE_HOME": str(host.home)}
    return Daemon(host.namespace.command(argv), host.home / "neutron.log", env)


def processes(host: Host) -> set[Path]:
    """All in the lab, as their folders in /proc."""
    lab, found = Path(f"/proc/{host.namespace.pid}/ns/pid").readlink(), set()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "ns/pid").readlink() == lab and (folder / "cmdline").read_bytes():
                found.add(folder)
    return found


def mebibytes(folders: set[Path]) -> float:
    """By proportional set size, so that a page shared by a hundred haproxies counts once."""
    lines = (line for each in folders for line in (each / "smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def cpu_seconds(folders: set[Path]) -> float:
    fields = ((each / "stat").read_text().rpartition(")")[2].split() for each in folders)
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def wait_until_idle(folders: set[Path], timeout: float) -> None:
    """Nothing else shows from outside that an agent has taken in all that SB has sent."""

    def is_idle() -> bool:
        before = cpu_seconds(folders)
        time.sleep(3)
        return cpu_seconds(folders) - before < 0.1

    wait_for("the agent to come to rest", is_idle, timeout)
