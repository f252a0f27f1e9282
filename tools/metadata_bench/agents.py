"""Starts the agents that are compared, and finds their processes."""

import contextlib
from pathlib import Path

from deuteron.lab.hosts import Host
from deuteron.lab.processes import Daemon, environment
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
