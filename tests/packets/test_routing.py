import contextlib

import pytest

from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged, write_config
from harness import northbound as nb
from harness.command import deuteron
from harness.pings import Stream


@pytest.fixture
def guest(project, boot, public):
    """Open to all, behind a `router` with a gateway."""
    network = project.network("10.0.0.0/24")
    router = project.router(public, network)
    guest = boot(network)
    project.rule({"id": guest.port["security_groups"][0]})
    guest.router = router
    return guest


@contextlib.contextmanager
def configured(lab, overrides):
    def restart(config):
        lab.server.kill()
        write_config(lab.server.file, config)
        lab.server.start()
        nb.assert_in_sync(lab)

    restart(merged(lab.server.config, overrides))
    try:
        yield
    finally:
        restart(lab.server.config)


def active_host(lab, project, router):
    name = wait_for("the gateway", lambda: project.gateway_port(router)["binding:host_id"])
    return next(host for host in lab.gateways if host.name == name)


def test_a_router_joins_two_networks_across_hosts(project, boot):
    east, west = project.network("10.1.0.0/24"), project.network("10.2.0.0/24")
    router = project.router(None, east, west)
    one, two = boot(east, 0), boot(west, 1)
    assert wait_for("a connection", lambda: one.seen_as(two, two.ip, 22)) == one.ip
    two.namespace.run("ip", "addr", "add", "10.9.0.1/32", "dev", "lo")
    project.update(f"ports/{two.port_id}", allowed_address_pairs=[{"ip_address": "10.9.0.1"}])
    assert not one.can_ping("10.9.0.1")
    project.act(
        router,
        "add_extraroutes",
        router={"routes": [{"destination": "10.9.0.0/16", "nexthop": two.ip}]},
    )
    wait_for("the extra route", lambda: one.can_ping("10.9.0.1"))
    project.update(f"routers/{router['id']}", admin_state_up=False)
    wait_for("the router to stop", lambda: not one.can_ping(two.ip))


def test_slaac_gives_a_guest_the_address_that_its_port_shows(project, boot):
    network = project.network("10.0.0.0/24")
    project.subnet(network, "fd00:5::/64", ipv6_address_mode="slaac", ipv6_ra_mode="slaac")
    project.router(None, project.get(f"networks/{network['id']}"))
    one, two = boot(network, 0), boot(network, 1)
    source, target = (guest.port["fixed_ips"][1]["ip_address"] for guest in (one, two))
    wait_for("the addresses", lambda: one.seen_as(two, target, 22) == source)
    assert "default via fe80" in one.namespace.run("ip", "-6", "route")


def test_snat_hides_a_guest_until_it_is_turned_off(lab, project, public, guest):
    outside, gateway = lab.outside, project.gateway_port(guest.router)["fixed_ips"][0]["ip_address"]
    assert wait_for("SNAT", lambda: guest.seen_as(outside, outside.FAR_AWAY, 80)) == gateway
    outside.namespace.run("ip", "route", "replace", "10.0.0.0/24", "via", gateway)
    plain = {"network_id": public["id"], "enable_snat": False}
    project.update(f"routers/{guest.router['id']}", external_gateway_info=plain)
    wait_for("its own address", lambda: guest.seen_as(outside, outside.FAR_AWAY, 80) == guest.ip)


@pytest.mark.parametrize("is_distributed", [False, True], ids=["central", "distributed"])
def test_a_floating_ip_works_both_ways(lab, project, public, guest, is_distributed):
    outside = lab.outside
    with configured(lab, {"ovn": {"enable_distributed_floating_ip": is_distributed}}):
        floating_ip = project.floating_ip(public, guest.port_id)
        address = floating_ip["floating_ip_address"]
        assert (
            wait_for("the way in", lambda: outside.seen_as(guest, address, 22)) == outside.NEXT_HOP
        )
        assert guest.seen_as(outside, outside.FAR_AWAY, 80) == address
        answering = (
            project.get("ports", device_id=floating_ip["id"])[0]
            if is_distributed
            else project.gateway_port(guest.router)
        )
        assert answering["mac_address"] in outside.namespace.run("ip", "neigh", "show", address)
        project.update(f"floatingips/{floating_ip['id']}", port_id=None)
        wait_for("the way to close", lambda: not outside.can_ping(address))


def test_forwarded_ports_lead_to_theirs_and_no_other(lab, project, public, guest):
    floating_ip, outside = project.floating_ip(public), lab.outside
    path, address = (
        f"floatingips/{floating_ip['id']}/port_forwardings",
        floating_ip["floating_ip_address"],
    )
    target = {"internal_port_id": guest.port_id, "internal_ip_address": guest.ip, "protocol": "tcp"}
    project.create(path, target, external_port=2222, internal_port=22)
    project.create(path, target, external_port_range="8000:8002", internal_port_range="9000:9002")
    wait_for("the port", lambda: outside.seen_as(guest, address, 2222, to=22))
    wait_for("the range", lambda: outside.seen_as(guest, address, 8001, to=9001))
    assert not outside.seen_as(guest, address, 22)


def test_the_standby_takes_over_from_a_killed_host(lab, project, public, guest, record_property):
    address = project.floating_ip(public, guest.port_id)["floating_ip_address"]
    with Stream(lab.outside, address, guest) as stream:
        dead = active_host(lab, project, guest.router)
        dead.crash()
        try:
            wait_for("the standby", lambda: active_host(lab, project, guest.router) is not dead)
            stream.wait_until_flowing()
            record_property("seconds without traffic", stream.longest_gap)
        finally:
            dead.recover(lab.hosts + lab.gateways)
        wait_for("the primary to return", lambda: active_host(lab, project, guest.router) is dead)
        stream.wait_until_flowing()


def test_a_drain_moves_the_traffic(lab, project, public, guest, record_property):
    address = project.floating_ip(public, guest.port_id)["floating_ip_address"]
    with Stream(lab.outside, address, guest) as stream:
        drained = active_host(lab, project, guest.router)
        try:
            assert deuteron(lab, "gateways", "drain", drained.name).returncode == 0
            wait_for("the move", lambda: active_host(lab, project, guest.router) is not drained)
            stream.wait_until_flowing()
            record_property("seconds without traffic", stream.longest_gap)
        finally:
            deuteron(lab, "gateways", "undrain", drained.name)
