"""Each break is made for real, and `explain` must name it first."""

import contextlib
import signal
import uuid

import pytest

from deuteron.lab.guests import Guest
from deuteron.lab.processes import wait_for
from harness.command import deuteron, deuteron_json
from harness.project import refusal


@pytest.fixture
def network(project):
    return project.network("10.0.0.0/24")


@pytest.fixture
def explain(project):
    return lambda item, kind="port": project.get(f"explanations/{kind}/{item['id']}")


@pytest.fixture
def blames(explain):
    def blames(item, link, cause, kind="port"):
        found = wait_for(cause, lambda: (now := explain(item, kind))["cause"] == cause and now, 40)
        links = [each for chain in found["chains"] for each in chain["links"]]
        first = next(each for each in links if each["state"] == "broken")
        assert (first["name"], first["cause"]) == (link, cause)
        assert first["advice"]
        return first["text"]

    return blames


@pytest.fixture
def heals(explain):
    def whole(item):
        return (found := explain(item))["cause"] is None and found

    return lambda item: wait_for("a whole chain", lambda: whole(item), 40)


@contextlib.contextmanager
def paused(daemon):
    daemon.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.signal(signal.SIGCONT)


def test_a_working_port_has_a_whole_chain_by_command_and_by_api(lab, network, boot, explain, heals):
    name = f"[red]web {uuid.uuid4()}"
    port = boot(network, name=name).port
    found = project.get(f"explanations/port/{port['id']}")
    project.delete(f"ports/{port['id']}")
    (chain,) = found["chains"]
    assert found["cause"] == "no_load_balancer"
    assert {link["name"]: (link["state"], bool(link["time"])) for link in chain["links"]} == {
        **dict.fromkeys(("SQL", "NB", "binding", "claim", "status", "Nova"), ("ok", True)),
        **dict.fromkeys(("SB", "DHCP", "metadata"), ("ok", False)),
    }

    # The lab pings so often that a busy machine makes its agents look dead now and then.
    def is_the_same_by_server():
        found = deuteron_json(lab, "explain", "server", port["device_id"])
        return found["explanation"] == explain(port)

    def printed():
        return not (done := deuteron(lab, "explain", "port", name)).returncode and done

    wait_for("the same answer", is_the_same_by_server, 60)
    done = wait_for("a whole chain", printed, 60)
    assert done.stderr == ""
    assert "by ovn-controller on host-1" in done.stdout
    assert "[red]web" in done.stdout


def test_what_is_not_there_or_not_unique_is_refused_by_name(project, network):
    twins = [project.port(network, name=project.id) for _ in range(2)]
    assert twins[0]["id"] in str(refusal(project.get, f"explanations/port/{project.id}"))
    assert "nothing/here" in str(refusal(project.get, "explanations/router/nothing/here"))
    assert "floatingip" in str(refusal(project.get, "explanations/volume/1"))


def test_admin_down_and_unbound(project, network, blames):
    port = project.port(network, admin_state_up=False)
    blames(port, "SQL", "admin_down")
    project.update(f"ports/{port['id']}", admin_state_up=True)
    blames(port, "binding", "unbound")


@pytest.mark.warns("Refusing to bind")
def test_no_chassis(project, network, blames):
    port = project.bound_port(network, "host-1.example.org")
    assert "only for host-1" in blames(port, "binding", "no_chassis")


def test_missing_physnet(lab, project, boot, blames, heals):
    wire = {"provider:network_type": "vlan", "provider:physical_network": "physnet1"}
    port = boot(project.network("10.0.0.0/24", **wire, **{"provider:segmentation_id": 77})).port
    mappings = "set", "Open_vSwitch", "."
    lab.hosts[0].vsctl(*mappings, "external_ids:ovn-bridge-mappings=other:br-ex")
    try:
        assert "physnet1" in blames(port, "binding", "missing_physnet")
    finally:
        lab.hosts[0].vsctl(*mappings, "external_ids:ovn-bridge-mappings=physnet1:br-ex")
    heals(port)


def test_dead_chassis(lab, network, boot, blames, heals):
    port = boot(network, 1).port
    with paused(lab.hosts[1].controller):
        blames(port, "binding", "dead_chassis")
    heals(port)


def test_never_plugged_and_wrong_iface_id(lab, project, network, blames, heals):
    port, host = project.bound_port(network, "host-1"), lab.hosts[0]
    blames(port, "claim", "not_plugged")
    guest, device = Guest(host, port["id"], port["mac_address"]), f"tap{port['id'][:11]}"
    try:
        host.vsctl(
            "add-port",
            "br-int",
            device,
            "--",
            "set",
            "Interface",
            device,
            "external_ids:iface-id=oops",
        )
        assert "'oops'" in blames(port, "claim", "wrong_iface_id")
        guest.plug()
        heals(port)
    finally:
        guest.destroy()


def test_northd_stopped(lab, project, network, blames):
    with paused(lab.central.northd):
        blames(project.bound_port(network, "host-1"), "SB", "northd_behind")


@pytest.mark.warns("No OVN_Northbound")
def test_nb_away(lab, network, boot, blames, heals):
    port = boot(network).port
    lab.central.nb.kill()
    try:
        blames(port, "NB", "nb_away")
        done = deuteron(lab, "explain", "port", port["id"])
        assert (done.returncode, done.stderr) == (1, "")
        assert "OVN_Northbound cannot be reached" in done.stdout
    finally:
        lab.central.nb.start()
    heals(port)
    lab.central.nbctl("--wait=hv", "sync")


@pytest.mark.warns("Cannot tell Nova")
def test_nova_refusing(lab, network, compute, blames, heals):
    first, second = (compute.bind(compute.create_port("vm", network["id"]), "host-1") for _ in "12")
    lab.nova.outage = 503
    try:
        compute.plug(first, lab.hosts[0])
        assert "503" in blames(first, "Nova", "nova_refuses")
    finally:
        lab.nova.outage = None
    heals(first)
    del lab.nova.servers[second["device_id"]]
    compute.plug(second, lab.hosts[0])
    assert "no such server" in blames(second, "Nova", "nova_refuses")


def test_dhcp_off_and_no_way_out_for_it(project, network, boot, settle, blames, heals):
    group = project.create("security-groups", name="closed")
    guest = boot(network, security_groups=[group["id"]])
    for rule in group["security_group_rules"]:
        project.delete(f"security-group-rules/{rule['id']}")
    settle()
    assert guest.lease(tries=1) is None
    blames(guest.port, "DHCP", "no_egress_rule")
    project.rule(group, direction="egress", protocol="udp", port_range_min=67, port_range_max=67)
    settle()
    assert guest.lease()
    blames(guest.port, "metadata", "no_egress_rule")
    project.update(f"subnets/{network['subnets'][0]}", enable_dhcp=False)
    blames(guest.port, "DHCP", "dhcp_off")


def test_no_metadata_agent(lab, network, compute, blames):
    port = compute.create_port("vm", network["id"])
    compute.boot(port, lab.gateways[0])
    assert "gateway-1 has no agent" in blames(port, "metadata", "no_metadata_agent")


def test_a_floating_ip_leads_through_its_router_to_its_port(
    project, public, network, boot, explain, blames
):
    router, port = project.router(public, network), boot(network).port
    floating_ip = project.floating_ip(public)
    blames(floating_ip, "SQL", "not_associated", "floatingip")
    project.update(f"floatingips/{floating_ip['id']}", port_id=port["id"])
    by_address = {"id": floating_ip["floating_ip_address"]}
    wait_for("a whole chain", lambda: explain(by_address, "floatingip")["cause"] is None)
    chains = explain(by_address, "floatingip")["chains"]
    assert [chain["id"] for chain in chains] == [floating_ip["id"], router["id"], port["id"]]
    project.update(f"routers/{router['id']}", admin_state_up=False)
    blames(floating_ip, "SQL", "admin_down", "floatingip")


# Older releases of Octavia's OVN provider name no owner.
@pytest.mark.parametrize("owner", ["", "ovn-lb:vip"])
def test_a_load_balancers_address_needs_its_balancer_and_no_host(project, network, owner):
    port = project.port(network, name=f"ovn-lb-vip-{uuid.uuid4()}", device_owner=owner)
    (chain,) = heals(port)["chains"]
    assert {link["name"]: link["state"] for link in chain["links"]}["binding"] == "skipped"
