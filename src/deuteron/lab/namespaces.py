"""Network namespaces with no link to the machine's own network.

The outermost one also has a PID namespace, whose first process reads a pipe from us. When we end,
however we end, so does everything in the lab. Without root, a user namespace stands in for it.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from deuteron.lab import processes
from deuteron.lab.processes import Argv, LabError

# /proc stays the machine's, so the holder can tell us the id by which we know it. As the first
# process it inherits orphans: ignoring SIGCHLD keeps them from staying as zombies.
_HOLD = """set -e
mount -t tmpfs tmpfs /run
ip link set lo up
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
[ ! -d /proc/sys/net/ipv6 ] || echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
read -r pid _ </proc/self/stat
echo "$pid"
exec env --ignore-signal=CHLD cat"""

_MAKE_SOCKET = """import socket, sys
channel, family, kind, protocol = map(int, sys.argv[1:])
made = socket.socket(family, kind, protocol)
socket.send_fds(socket.socket(fileno=channel), [b"."], [made.fileno()])"""


class LabSocket(socket.socket):
    """Whatever it is told to contact, its packets stay in the lab."""


class Namespace:
    def __init__(self, parent: "Namespace | None" = None) -> None:
        if parent is None:
            user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
            unshare = ["unshare", *user, "--pid", "--fork", "--kill-child"]
        else:
            unshare = parent.command(["unshare"])
        self._holder = subprocess.Popen(
            [*unshare, "--net", "--mount", "sh", "-c", _HOLD],
            env=processes.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert self._holder.stdout
        answer = self._holder.stdout.readline().strip()
        if not answer.isdecimal():
            self.close()
            raise LabError(f"Cannot make a network namespace: {answer}")
        self.pid = int(answer)
        self.path = Path(f"/proc/{self.pid}/ns/net")
        self._identity = self.path.readlink()

    def command(self, argv: Argv) -> list[str]:
        """The command line that runs `argv` in here."""
        try:
            identity = self.path.readlink()
        except OSError:
            identity = None
        # Its process id may since have gone to a process on the machine's own network.
        if identity != self._identity or identity == Path("/proc/self/ns/net").readlink():
            raise LabError("The namespace is gone")
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        entering = ["nsenter", f"--target={self.pid}", *user, "--net", "--mount", "--pid", "--"]
        return [*entering, *map(str, argv)]

    def run(self, *argv: str | Path, env: Mapping[str, str] | None = None) -> str:
        return processes.run(self.command(argv), env)

    def script(self, *lines: str) -> str:
        return self.run("sh", "-ec", "\n".join(lines))

    def socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        """A socket that lives in here, for use by this process."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            numbers = [str(int(n)) for n in (theirs.fileno(), family, kind, protocol)]
            argv = self.command([sys.executable, "-IS", "-c", _MAKE_SOCKET, *numbers])
            subprocess.run(
                argv, env=processes.environment(), pass_fds=[theirs.fileno()], check=True
            )
            _, (descriptor,), _, _ = socket.recv_fds(ours, 1, 1)
        os.set_inheritable(descriptor, False)
        return LabSocket(fileno=descriptor)

    def close(self) -> None:
        try:
            self._holder.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._holder.kill()
            self._holder.wait()
