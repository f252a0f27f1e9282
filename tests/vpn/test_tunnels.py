import contextlib
import socket
from pathlib import Path

from deuteron.lab.processes import wait_for
from harness import vpn
from harness.command import deuteron_json
from harness.frames import Wire
from harness.pings import Stream

_MODERN = {"ike_version": "v2", "auth_algorithm": "sha256", "pfs": "group14"}


def _join(project, one, other, **values):
    return [
        vpn.connect(project, here.service, there.gateway, [there.cidr], **values)
        for here, there in ((one, other), (other, one))
    ]


def _host_of(lab, project, guest):
    (agent,) = project.get(f"routers/{guest.router['id']}/vpn-agents")
    return next(host for host in lab.gateways if host.name == agent["host"])


def _cause(lab, connection):
    return deuteron_json(lab, "explain", "vpn", connection["id"])["explanation"]["cause"]


def _assert_key_is_nowhere(lab):
    arguments = Path("/proc").glob("[0-9]*/cmdline")
    files = (
        f for f in lab.home.rglob("*") if f.is_file() and not f.name.startswith(lab.database.name)
    )
    for file in (*arguments, *files):
        with contextlib.suppress(OSError):
            assert b"k3y " not in file.read_bytes(), file


def test_guests_behind_two_routers_reach_each_other_across_a_restart_of_the_agents(
    lab, project, site
):
    one, other = site("10.1.0.0/24"), site("10.2.0.0/24")
    connections = _join(project, one, other)
    for connection in connections:
        vpn.wait_for_status(project, connection, "ACTIVE")
    assert _host_of(lab, project, one) is not _host_of(lab, project, other)
    assert project.get(f"{vpn.SERVICES}/{one.service['id']}")["status"] == "ACTIVE"
    wait_for("a connection", lambda: one.seen_as(other, other.ip, 80) == one.ip)
    assert one.can_ping(other.ip, "-s", "3000") or one.can_ping(other.ip, "-s", "3000")
    assert _cause(lab, connections[0]) is None
    _assert_key_is_nowhere(lab)

    def sessions():
        logs = (log for host in lab.gateways for log in host.home.glob("ipsec/*/charon.log"))
        return sum(log.read_text().count("established") for log in logs)

    before = sessions()
    with Stream(one, other.ip, other) as stream:
        for host in lab.gateways:
            host.vpn_agent.kill()
        wait_for(
            "their silence", lambda: not project.get("agents", agent_type="VPN Agent", alive=True)
        )
        for host in lab.gateways:
            reported = host.vpn_agent.log.read_text().count(": up")
            host.vpn_agent.start()
            wait_for(
                "its report",
                lambda h=host, n=reported: h.vpn_agent.log.read_text().count(": up") > n,
            )
        stream.wait_until_flowing()
    assert sessions() == before

    project.update(f"{vpn.CONNECTIONS}/{connections[0]['id']}", admin_state_up=False)
    for connection in connections:
        vpn.wait_for_status(project, connection, "DOWN")
    assert not one.can_ping(other.ip)


def test_a_plain_strongswan_is_a_peer_and_a_wrong_key_is_explained(lab, project, site):
    guest, outside = site("10.1.0.0/24", has_subnet=False), lab.outside
    groups = {
        "local_ep_group_id": project.create(
            vpn.GROUPS, type="subnet", endpoints=guest.network["subnets"]
        )["id"],
        "peer_ep_group_id": project.create(
            vpn.GROUPS, type="cidr", endpoints=[f"{outside.FAR_AWAY}/32"]
        )["id"],
    }
    policies = {
        "ike": {**_MODERN, "encryption_algorithm": "aes-256"},
        "ipsec": {"encryption_algorithm": "aes-128-gcm-16", "pfs": "group14"},
    }
    with vpn.plain_peer(lab, guest.gateway, guest.cidr):
        connection = vpn.connect(
            project,
            guest.service,
            outside.NEXT_HOP,
            **policies,
            **groups,
            peer_id="branch.example",
            psk="wrong",
        )
        vpn.wait_for_status(project, connection, "DOWN")
        wait_for("the cause", lambda: _cause(lab, connection) == "vpn_wrong_key")

        # While the tunnel is down, nothing passes the gateway in the clear, in either direction.
        outside.run("ip", "route", "add", guest.cidr, "via", guest.gateway)
        with Wire(outside) as outer, Wire(guest) as inner:
            assert not guest.can_ping(outside.FAR_AWAY)
            assert not outside.can_ping(guest.ip)
            assert not any(
                socket.inet_aton(guest.ip) + socket.inet_aton(outside.FAR_AWAY) in f
                for f, _ in outer.catch()
            )
            assert not any(
                socket.inet_aton(outside.NEXT_HOP) + socket.inet_aton(guest.ip) in f
                for f, _ in inner.catch()
            )
        outside.run("ip", "route", "del", guest.cidr)

        project.update(f"{vpn.CONNECTIONS}/{connection['id']}", psk=vpn.KEY)
        vpn.wait_for_status(project, connection, "ACTIVE")
        wait_for("a connection", lambda: guest.seen_as(outside, outside.FAR_AWAY, 80) == guest.ip)


def test_tunnels_leave_a_host_that_is_drained_or_dead(lab, project, site, record_property):
    one, other = site("10.1.0.0/24"), site("10.2.0.0/24")
    connections = _join(project, one, other, ike=_MODERN)
    with Stream(one, other.ip, other) as stream:
        drained = _host_of(lab, project, one)
        moves = deuteron_json(lab, "gateways", "drain", drained.name)["moves"]
        assert [move["router_id"] for move in moves if move["what"] == "VPN"] == [one.router["id"]]
        wait_for("its namespace to go", lambda: not drained.agent_namespaces())
        stream.wait_until_flowing()
        assert not deuteron_json(lab, "gateways", "undrain", drained.name)["moves"]

        doomed = _host_of(lab, project, one)
        doomed.vpn_agent.kill()
        doomed.crash()
        try:
            wait_for("the move", lambda: _host_of(lab, project, one) is drained)
            stream.wait_until_flowing()
            for connection in connections:
                vpn.wait_for_status(project, connection, "ACTIVE")
        finally:
            doomed.recover([*lab.hosts, *lab.gateways])
            doomed.vpn_agent.start()
    record_property("longest_gap", stream.longest_gap)
