"""One OVSDB database on three servers, which elect a leader among themselves."""

import json
from pathlib import Path

from deuteron.lab.installation import Installation
from deuteron.lab.ovsdb_server import OvsdbServer
from deuteron.lab.processes import LabError, run, wait_for

_SIZE = 3


class RaftCluster:
    def __init__(self, ovn: Installation, schema: str, home: Path, name: str) -> None:
        self._ovn = ovn
        self._schema = ovn.schema(schema)
        self._files = [home / f"{name}{number + 1}.db" for number in range(_SIZE)]
        self.database: str = json.loads(Path(self._schema).read_text())["name"]
        self.members: list[OvsdbServer] = []
        self._create()
        try:
            for file in self._files:
                self.members.append(OvsdbServer(ovn, None, home, file.stem))
            self.wait_until_whole()
        except BaseException:
            self.kill()
            raise
        self.remote = ",".join(member.remote for member in self.members)

    def leader(self) -> OvsdbServer:
        def elected() -> OvsdbServer | None:
            return next(
                (each for each in self.members if "Role: leader" in self._status(each)), None
            )

        return wait_for(f"a leader of {self.database}", elected, timeout=60)

    def wait_until_whole(self) -> None:
        def is_in(member: OvsdbServer) -> bool:
            status = self._status(member)
            return "Status: cluster member" in status and "Leader: unknown" not in status

        wait_for(f"all of {self.database}", lambda: all(map(is_in, self.members)), timeout=60)

    def start(self) -> None:
        for member in self.members:
            if member.process.poll() is not None:
                member.start()
        self.wait_until_whole()

    def signal(self, number: int) -> None:
        for member in self.members:
            member.signal(number)

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def rebuild(self) -> None:
        """A new and empty cluster, at the same addresses."""
        self.kill()
        self._create()
        self.start()

    def _create(self) -> None:
        tool = self._ovn.program("ovsdb-tool")
        first, *others = [f"unix:{file.with_suffix('.raft')}" for file in self._files]
        for file in self._files:
            file.unlink(missing_ok=True)
        run([tool, "create-cluster", self._files[0], self._schema, first])
        for file, address in zip(self._files[1:], others, strict=True):
            run([tool, "join-cluster", file, self.database, address, first])

    def _status(self, member: OvsdbServer) -> str:
        """Empty if it is dead or frozen."""
        if member.process.poll() is not None:
            return ""
        control = [self._ovn.program("ovs-appctl"), "--timeout=2", f"--target={member.control}"]
        try:
            return run([*control, "cluster/status", self.database])
        except LabError:
            return ""
