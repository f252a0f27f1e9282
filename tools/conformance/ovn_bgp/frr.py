"""FRR in a namespace of the lab. It is Debian 13's, since `table-direct` came with FRR 9.1."""

from pathlib import Path

from deuteron.lab.processes import Daemon, LabError
from harness import debian


def fetch():
    """The tree that holds it."""
    # The machine's own package makes the user as which it runs.
    debian.install("frr")
    return debian.unpacked("frr-trixie", ["frr"])


class Frr:
    def __init__(self, stack, root, namespace, home, config):
        self._root, self._namespace, self.home = root, namespace, home
        self.vtysh_command = [*self._program("usr/bin/vtysh"), f"--config_dir={home}"]
        home.mkdir()
        (home / "vtysh.conf").touch()
        # It makes these whatever it is told, and the machine's own must stay as they are.
        namespace.script(
            "install -d -o frr -g frr /run/frr",
            "mount -t tmpfs tmpfs /var/lib",
            "install -d -o frr -g frr /var/lib/frr",
            "mount -t tmpfs tmpfs /var/tmp",
        )
        for name in ("mgmtd", "zebra", "bgpd"):
            argv = [*self._program(f"usr/lib/frr/{name}"), "--log=stdout", "-P0"]
            daemon = Daemon(namespace.command(argv), home / f"{name}.log")
            stack.callback(daemon.kill)
            socket = Path(f"/proc/{namespace.pid}/root/run/frr/{name}.vty")
            daemon.wait_until(name, socket.exists, 120)
        (home / "frr.conf").write_text(config)
        self.vtysh("-f", home / "frr.conf")

    def vtysh(self, *args):
        return self._namespace.run(*self.vtysh_command, *args)

    def _program(self, path):
        """It needs its own suite's C library."""
        if not (loader := next(self._root.glob("usr/lib/*-linux-gnu/ld-linux*"), None)):
            raise LabError(f"There is no FRR under {self._root}")
        libraries = f"{loader.parent}:{loader.parent}/frr"
        return [loader, "--library-path", libraries, self._root / path]
