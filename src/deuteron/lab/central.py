"""OVN's two databases and northd, on Unix sockets. They need no privileges."""

from contextlib import ExitStack
from pathlib import Path

from deuteron.lab.installation import Installation
from deuteron.lab.ovsdb_server import OvsdbServer, run_directories
from deuteron.lab.processes import Daemon, run
from deuteron.lab.raft import RaftCluster


class Central:
    def __init__(
        self, stack: ExitStack, ovn: Installation, home: Path, *, clustered: bool = False
    ) -> None:
        self._ovn = ovn
        kind = RaftCluster if clustered else OvsdbServer
        self.nb = kind(ovn, "ovn/ovn-nb.ovsschema", home, "nb")
        stack.callback(self.nb.kill)
        self.sb = kind(ovn, "ovn/ovn-sb.ovsschema", home, "sb")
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

    def _ctl(self, program: str, server: OvsdbServer | RaftCluster, args: tuple[str, ...]) -> str:
        argv = [self._ovn.program(program), f"--db={server.remote}", "--timeout=25", *args]
        return run(argv).strip()
