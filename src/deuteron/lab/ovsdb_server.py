"""One ovsdb-server, on a Unix socket."""

import socket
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
    def __init__(self, ovn: Installation, schema: str | None, home: Path, name: str) -> None:
        """Without a schema, its file is there already."""
        self.file, self._socket = home / f"{name}.db", home / f"{name}.sock"
        self.remote, self.control = f"unix:{self._socket}", home / f"{name}.ctl"
        if schema:
            run([ovn.program("ovsdb-tool"), "create", self.file, ovn.schema(schema)])
        control = f"--unixctl={self.control}"
        argv = [ovn.program("ovsdb-server"), str(self.file), f"--remote=p{self.remote}", control]
        super().__init__(argv, home / f"{name}.log", run_directories(home))

    def start(self) -> None:
        super().start()
        self.wait_until("ovsdb-server", lambda: accepts(self._socket))
