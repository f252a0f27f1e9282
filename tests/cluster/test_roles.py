"""The API, maintenance and periodic work, each in a server of its own."""

import socket

import pytest

from deuteron.core.db import pending
from deuteron.core.db.tables import QuotaUsage
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.lab.processes import wait_for
from harness import fleet
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.project import Project


def logged_by(lab, words):
    lines = lab.server.log.read_text().splitlines()
    return [int(line.split()[2]) for line in lines if words in line]


def test_each_server_does_the_work_of_its_roles(own_lab):
    lab, brief = own_lab, {"deuteron": {"tombstone_lifetime": 1}}
    lab.start_server(roles="api")
    host = FakeChassis(lab.ovn, lab.central.sb.remote)
    with Project(lab) as project:
        network = project.network()

        def observer():
            port = project.bound_port(network, host.host)
            host.claim(port["id"])
            lab.nova.wait_for_event("network-vif-plugged", port["id"])
            return logged_by(lab, f"OVN reports status up for port: {port['id']}")

        def wait_for_clean_up():
            with Project(lab) as passing:
                key = NETWORK_KEY.key(passing.network()["id"])
                passing.delete(f"networks/{key.id}")

            def remains(tx):
                usage = tx.select(QuotaUsage.project_id, [passing.id])
                return pending.read(tx, [key]) or [u for u in usage if u.resource == "network"]

            wait_for("the clean-up", lambda: not fleet.in_sql(lab, remains))

        # With nobody in that role, it stands in.
        assert observer() == fleet.workers(lab.server)
        keeper = fleet.add_server(lab, roles="maintenance")
        (pid,) = wait_for("a member", lambda: fleet.in_the_ring(lab))
        wait_for("the handover", lambda: observer() == [pid])
        assert fleet.workers(keeper) == [pid]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", keeper.port))
        assert logged_by(lab, "This worker leads") == []

        first, second = (fleet.add_server(lab, brief, roles="periodic") for _ in range(2))
        wait_for_clean_up()
        assert logged_by(lab, "This worker leads") == fleet.workers(first)
        first.kill()
        wait_for_clean_up()
        assert logged_by(lab, "This worker leads")[1:] == fleet.workers(second)
    refused = deuteron(lab, "serve", "--roles=api,cook")
    assert (refused.returncode, "not some of api,maintenance" in refused.stderr) == (2, True)
