"""The wall clock steps back an hour, and nothing waits for that hour."""

import os
import time

import pytest

from deuteron.core.db import pending
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.hosts import Host, HostView
from deuteron.features.networks.tables import NETWORK_KEY, Network
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged, write_config
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.clock import Clock
from harness.fleet import in_sql
from harness.project import Project

HOUR = 3600


@pytest.fixture
def clock(own_lab):
    (clock := Clock(own_lab.home)).set(HOUR)
    own_lab.start_server(program=clock.program)
    return clock


@pytest.mark.warns("Cannot tell Nova")
def test_nova_hears_of_held_and_of_new_events(own_lab, clock):
    host, nova = FakeChassis(own_lab.ovn, own_lab.central.sb.remote), own_lab.nova
    with Project(own_lab) as project:
        network = project.network()
        held, new = (project.bound_port(network, host.host) for _ in range(2))
        nova.outage = 503
        host.claim(held["id"])
        wait_for(
            "a pause",
            lambda: in_sql(
                own_lab, lambda tx: [row for row in tx.rows(OutboxMessage) if row.attempts]
            ),
        )
        clock.set(0)
        nova.outage = None
        host.claim(new["id"])
        for port in new, held:
            nova.wait_for_event("network-vif-plugged", port["id"])


@pytest.mark.thorough
def test_a_restart_finds_abandoned_keys_and_takes_a_changed_file(own_lab, clock):
    server = own_lab.server
    with Project(own_lab) as project:
        network = project.network("10.0.0.0/24")

    def abandon(tx):
        tx.now += HOUR
        tx.set_value(Network.name, network["id"], "renamed")
        tx.marked.add(NETWORK_KEY.key(network["id"]))

    in_sql(own_lab, abandon, writes=True)
    assert in_sql(own_lab, pending.pending_keys)
    clock.set(0)
    wait_for("the key", lambda: not in_sql(own_lab, pending.pending_keys))

    server.kill()
    clock.set(-HOUR)
    write_config(server.file, merged(server.config, {"ovn": {"dhcp_default_lease_time": 600}}))
    os.utime(server.file, (time.time() - HOUR,) * 2)
    server.start()
    nb.assert_in_sync(own_lab)
    assert nb.rows(own_lab, "DHCP_Options")[0]["options"]["lease_time"] == "600"


@pytest.mark.parametrize(("answered_at", "is_alive"), [(-10, True), (10, True), (HOUR, False)])
def test_a_host_that_misses_pings_is_dead_though_its_last_answer_lies_ahead(answered_at, is_alive):
    host = Host("host", "chassis", "br-int", "", False, "", {}, {}, 1, answered_at, "first")
    assert HostView(last_ping_sent=5).is_alive(host, 0, 75) == is_alive
