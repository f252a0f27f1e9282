"""LP#1996594, LP#1980211, LP#1829109"""

import pytest

from deuteron.lab.central import accepts, run_directories
from deuteron.lab.processes import Daemon, run, wait_for
from tests.agent.support import ask, name_of, objects
from tests.support.project import Project

SB = "OVN_Southbound"


class Cluster:
    """Three servers that take the place of a lab's SB, before anything else uses it."""

    def __init__(self, lab):
        self._lab = lab
        self._stems = [lab.home / f"sb-{n}" for n in range(3)]
        self.servers = {}
        self.build()
        central, remote = lab.central, ",".join(f"unix:{stem}.sock" for stem in self._stems)
        central.northd.kill()
        central.northd.argv = [
            arg.replace(central.sb.remote, remote) for arg in central.northd.argv
        ]
        central.sb.remote = remote
        central.northd.start()

    def build(self):
        ovn, first = self._lab.ovn, f"unix:{self._stems[0]}.raft"
        for server in self.servers.values():
            server.kill()
        for stem in self._stems:
            file, own = stem.with_suffix(".db"), f"unix:{stem}.raft"
            file.unlink(missing_ok=True)
            founding = "create-cluster", file, ovn.schema("ovn/ovn-sb.ovsschema"), own
            joining = "join-cluster", file, SB, own, first
            run([ovn.program("ovsdb-tool"), *(founding if own == first else joining)])
            sockets = f"--remote=punix:{stem}.sock", f"--unixctl={stem}.ctl"
            self.servers[stem] = Daemon(
                [ovn.program("ovsdb-server"), file, *sockets],
                stem.with_suffix(".log"),
                run_directories(self._lab.home),
            )
            self._lab.stack.callback(self.servers[stem].kill)
            self.wait_for_member(stem)

    def wait_for_member(self, stem):
        wait_for("the server", lambda: accepts(stem.with_suffix(".ctl")))
        wait_for("its joining", lambda: "Status: cluster member" in self._status(stem))

    def leader(self):
        return wait_for("a leader", lambda: next(filter(self._leads, self._stems), None))

    def change_leader(self):
        old = self.leader()
        self._appctl(old, "cluster/failure-test", "transfer-leadership")
        wait_for("the change", lambda: not self._leads(old))

    def _leads(self, stem):
        return "Role: leader" in self._status(stem)

    def _status(self, stem):
        return self._appctl(stem, "cluster/status", SB)

    def _appctl(self, stem, *args):
        return run([self._lab.ovn.program("ovs-appctl"), "-t", f"{stem}.ctl", *args])


@pytest.mark.warns(SB)
def test_new_ports_are_served_after_elections_and_after_a_rebuild(own_lab):
    lab, cluster = own_lab, Cluster(own_lab)
    lab.add_hosts(1)
    lab.start_server()
    (host,) = lab.hosts

    def boot(name):
        with Project(lab) as project:
            network = project.network("10.0.0.0/24")
        guest = lab.compute.boot(lab.compute.create_port(name, network["id"]), host)
        lab.central.nbctl("--wait=hv", "sync")
        assert guest.lease()
        assert name_of(guest) == name
        return network, guest

    network, first = boot("first")
    built = objects(host, network)
    for _ in range(20):
        cluster.change_leader()
    # The agent may use any server, so each goes once.
    for stem, server in cluster.servers.items():
        server.kill()
        assert ask(first) == (200, b"first")
        server.start()
        cluster.wait_for_member(stem)
    boot("after the elections")

    cluster.build()
    # OVN's own programs refuse the new cluster. The agent is left alone.
    for daemon in (lab.central.northd, host.controller):
        daemon.kill()
        daemon.start()
    lab.central.sbctl("wait-until", "Port_Binding", first.port_id, "up=true")
    boot("after the rebuild")
    assert name_of(first) == "first"
    assert objects(host, network) == built
