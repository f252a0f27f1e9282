"""Whatever happens to a worker, its share of the ports is looked at."""

import os
import signal

import pytest

from deuteron.core.cluster import presence
from deuteron.lab.processes import wait_for
from harness import fleet

PLUGGED, UNPLUGGED = "network-vif-plugged", "network-vif-unplugged"


def bound(pair, count=24):
    """Enough for each worker to own some."""
    return [pair.a.api.bound_port(pair.network, pair.host.host)["id"] for _ in range(count)]


def assert_booted(pair, ids):
    for port_id in ids:
        pair.lab.nova.wait_for_event(PLUGGED, port_id)
    assert {port["status"] for port in pair.a.api.get("ports", id=ids)} == {"ACTIVE"}


def observers(pair, ids):
    """The workers that have found these ports up."""
    lines = map(str.split, pair.lab.server.log.read_text().splitlines())
    reports = (words for words in lines if words[5:9] == ["OVN", "reports", "status", "up"])
    return {int(words[2]) for words in reports if words[11].removesuffix(";") in ids}


def test_the_workers_share_the_ports(pair):
    pair.host.claim(*(ids := bound(pair)))
    assert_booted(pair, ids)
    both = {fleet.ovn_worker(pair.a.server), fleet.ovn_worker(pair.b.server)}
    assert observers(pair, ids) == both
    assert {tuple(pair.lab.nova.heard(port_id)) for port_id in ids} == {(PLUGGED,)}


def test_a_frozen_servers_share_is_picked_up_and_it_undoes_nothing_when_it_wakes(pair):
    ids, witnesses = bound(pair), bound(pair)
    # A writer that is frozen in a transaction would keep all of SQLite locked.
    fleet.in_sql(pair.lab, lambda _: pair.b.server.signal(signal.SIGSTOP), writes=True)
    pair.host.claim(*ids)
    assert_booted(pair, ids)
    pair.b.server.signal(signal.SIGCONT)
    fleet.wait_for_ring(pair.lab, pair.a.server, pair.b.server)
    pair.host.claim(*witnesses)
    assert_booted(pair, witnesses)
    assert {tuple(pair.lab.nova.heard(port_id)) for port_id in ids} == {(PLUGGED,)}


@pytest.mark.warns("starting another")
def test_workers_are_killed_in_turn_while_ports_come_up(pair):
    ids = bound(pair, 40)
    for number, side in enumerate([pair.a, pair.b] * 2):
        fleet.wait_for_ring(pair.lab, pair.a.server, pair.b.server)
        pair.host.claim(*ids[number::8])
        os.kill(victim := fleet.ovn_worker(side.server), signal.SIGKILL)
        pair.host.claim(*ids[number + 4 :: 8])
        wait_for("its end", lambda: victim not in fleet.workers(side.server))  # noqa: B023
    assert_booted(pair, ids)


@pytest.mark.warns("No OVN_Northbound")
def test_a_stopped_server_leaves_the_ring_and_an_empty_ring_drops_nothing(pair):
    def listed():
        return {node.pid for node in fleet.in_sql(pair.lab, presence.all_nodes)}

    ids = bound(pair)
    for side in pair.b, pair.a:
        pids = set(fleet.workers(side.server))
        assert pids <= listed()
        fleet.stop(side.server)
        assert not pids & listed()
    pair.host.claim(*ids)
    # This one waits for its first copy of NB, and must take no share meanwhile.
    pair.b.nb.hold()
    pair.b.server.start()
    pair.a.server.start()
    assert_booted(pair, ids)
    assert observers(pair, ids) == {fleet.ovn_worker(pair.a.server)}


@pytest.mark.warns("No OVN_")
def test_what_happens_while_nb_is_out_of_reach_is_seen_afterwards(pair):
    plugged, unplugged, untouched = bound(pair, 3)
    pair.host.claim(unplugged, untouched)
    assert_booted(pair, [unplugged, untouched])
    for side in pair.a, pair.b:
        side.nb.cut()
    pair.host.claim(plugged)
    pair.host.release(unplugged)
    pair.lab.central.nbctl("--wait=sb", "sync")
    for side in pair.a, pair.b:
        side.nb.mend()
    assert_booted(pair, [plugged, untouched])
    pair.lab.nova.wait_for_event(UNPLUGGED, unplugged)
    heard = [pair.lab.nova.heard(port_id) for port_id in (plugged, unplugged, untouched)]
    assert heard == [[PLUGGED], [PLUGGED, UNPLUGGED], [PLUGGED]]
