import socket
import struct

import pytest

from deuteron.lab.processes import wait_for
from harness import northbound
from harness.frames import Wire
from harness.project import refusal

MIRRORS = "taas/tap_mirrors"
_GRE = 47
_PROTOCOLS = {"gre": 0x6558, "erspanv1": 0x88BE}


def _packets(wire, one, other):
    """Those that hold both guests' addresses, and whether each is on its way to `one`."""
    ends = [socket.inet_aton(guest.ip) for guest in (one, other)]
    for frame, _ in wire.catch():
        for is_incoming, header in (False, ends[0] + ends[1]), (True, ends[1] + ends[0]):
            if header in frame:
                yield frame, is_incoming


@pytest.mark.parametrize("mirror_type", _PROTOCOLS)
def test_each_direction_reaches_the_collector_in_its_own_tunnel(
    lab, project, boot, settle, mirror_type
):
    network = project.network("10.0.0.0/24")
    one, other = boot(network), boot(network)
    collector = lab.hosts[1]
    values = {"mirror_type": mirror_type, "remote_ip": collector.underlay_ip}
    mirror = project.create(MIRRORS, values, port_id=one.port_id, directions={"IN": 11, "OUT": 12})
    settle()

    def tunnels():
        found = set()
        with Wire(collector, "underlay") as wire:
            assert one.can_ping(other.ip)
            for frame, is_incoming in _packets(wire, one, other):
                protocol, key, _, session = struct.unpack_from("!2xHIHH", frame, 34)
                assert (frame[23], protocol) == (_GRE, _PROTOCOLS[mirror_type])
                found.add((is_incoming, key if mirror_type == "gre" else session & 0x3FF))
        return found

    wait_for("copies", lambda: tunnels() == {(True, 11), (False, 12)})
    project.delete(f"{MIRRORS}/{mirror['id']}")
    settle()
    wait_for("no more copies", lambda: not tunnels())


def test_a_port_on_another_host_gets_the_copies_where_ovn_can_do_that(lab, project, boot, settle):
    network = project.network("10.0.0.0/24")
    one, other, collector = boot(network), boot(network), boot(network, host=1)
    values = {"mirror_type": "lport", "port_id": one.port_id, "remote_port_id": collector.port_id}
    if not northbound.allows(lab, "Mirror", "type", "lport"):
        assert refusal(project.create, MIRRORS, values, directions={"IN": None}).type == "OvnTooOld"
        return
    project.create(MIRRORS, values, directions={"BOTH": None})
    again = refusal(project.create, MIRRORS, values, directions={"IN": None})
    assert again.type == "TapMirrorLportPortInUse"
    settle()
    with Wire(collector) as wire:
        assert one.can_ping(other.ip)
        assert {is_incoming for _, is_incoming in _packets(wire, one, other)} == {True, False}
