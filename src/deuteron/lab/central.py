"""OVN's two databases and northd, on Unix sockets. They need no privileges."""

import socket
from contextlib import ExitStack
from pathlib import Path

from deuteron.lab.installation import Installation
from deuteron.lab.processes import Daemon, run


def accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def run_directories(home: Path) -> dict[str, str]:
    """Keeps a daemon away from the files of the machine's own OVN."""
    kinds = ("RUNDIR", "LOGDIR", "DBDIR", "SYSCONFDIR")
    return {f"{project}_{kind}": str(home) for project in ("OVS", "OVN") for kind in kinds}


class OvsdbServer(Daemon):
    def __init__(self, ovn: Installation, schema: str, home: Path, name: str) -> None:
        self.file, self._socket = home / f"{name}.db", home / f"{name}.sock"
        self.remote = f"unix:{self._socket}"
        run([ovn.program("ovsdb-tool"), "create", self.file, ovn.schema(schema)])
        control = f"--unixctl={home}/{name}.ctl"
        argv = [ovn.program("ovsdb-server"), str(self.file), f"--remote=p{self.remote}", control]
        super().__init__(argv, home / f"{name}.log", run_directories(home))

    def start(self) -> None:
        super().start()
        self.wait_until("ovsdb-server", lambda: accepts(self._socket))


class Central:
    def __init__(self, stack: ExitStack, ovn: Installation, home: Path) -> None:
        self._ovn = ovn
        self.nb = OvsdbServer(ovn, "ovn/ovn-nb.ovsschema", home, "nb")
        stack.callback(self.nb.kill)
        self.sb = OvsdbServer(ovn, "ovn/ovn-sb.ovsschema", home, "sb")
        stack.callback(self.sb.kill)
        databases = [f"--ovnnb-db={self.nb.remote}", f"--ovnsb-db={self.sb.remote}"]
        self.northd = Daemon(
            [ovn.program("ovn-northd"), *databases], home / "northd.log", run_directories(home)
        )
        stack.callback(self.northd.kill)

    def nbctl(self, *args: str) -> str:
        return self._ctl("ovn-nbctl", self.nb, args)

    def sbctl(self, *args: str) -> str:
        return self._ctl("ovn-sbctl", self.sb, args)

    def _ctl(self, program: str, server: OvsdbServer, args: tuple[str, ...]) -> str:
        argv = [self._ovn.program(program), f"--db={server.remote}", "--timeout=25", *args]
        return run(argv).strip()
