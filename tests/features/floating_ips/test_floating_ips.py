import contextlib
import sqlite3
import uuid

import pytest

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.project import Project, refusal

pytestmark = pytest.mark.warns("No gateway chassis has")


@pytest.fixture
def project(own_lab):
    own_lab.start_server({"ovn": {"enable_distributed_floating_ip": True}})
    with Project(own_lab) as project:
        project.host = FakeChassis(
            own_lab.ovn, own_lab.central.sb.remote, None, [PHYSNET], gateway=True
        )
        project.public, project.inside = project.public_network(), project.network("10.0.0.0/24")
        project.edge = project.router(project.public, project.inside)
        yield project


def up(project):
    port = project.bound_port(project.inside, project.host.host)
    project.host.claim(port["id"])
    project.wait_for_status(port, "ACTIVE")
    return port


def nat(lab):
    (row,) = nb.rows(lab, "NAT", type="dnat_and_snat")
    return row["logical_port"] or None, row["external_mac"] or None


@pytest.mark.parametrize("port_is_up_first", [False, True])
def test_the_external_mac_comes_whichever_is_first(own_lab, project, port_is_up_first):
    port = (
        up(project) if port_is_up_first else project.bound_port(project.inside, project.host.host)
    )
    floating_ip = project.floating_ip(project.public, port["id"])
    if not port_is_up_first:
        assert nat(own_lab) == (port["id"], None)
        project.host.claim(port["id"])
    mac = project.get("ports", device_id=floating_ip["id"])[0]["mac_address"]
    wait_for("the MAC", lambda: nat(own_lab) == (port["id"], mac))


def learn(project, *addresses):
    """The router remembers a MAC for each."""
    central = project.lab.central
    datapath = central.sbctl("--bare", "--columns=_uuid", "list", "Datapath_Binding").split()[0]
    learnt = {
        "logical_port": f"lrp-{project.gateway_port(project.edge)['id']}",
        "mac": "02:00:00:00:00:01",
        "datapath": ["uuid", datapath],
        "timestamp": 2**50,
    }
    rows = (
        {"op": "insert", "table": "MAC_Binding", "row": {**learnt, "ip": ip}} for ip in addresses
    )
    nb.transact(project.lab.ovn, central.sb.remote, "OVN_Southbound", *rows)


def remembered(lab):
    return lab.central.sbctl("--bare", "--columns=ip", "list", "MAC_Binding").split()


def wait_for_flushes(lab):
    def are_sent():
        with contextlib.closing(sqlite3.connect(lab.database)) as sql:
            return not sql.execute("SELECT 1 FROM outbox WHERE peer = 'southbound'").fetchall()

    wait_for("the earlier flushes", are_sent)


@pytest.mark.parametrize("port_is_up_first", [False, True])
def test_a_virtual_port_that_is_up_gets_the_external_mac(own_lab, project, port_is_up_first):
    virtual = project.port(project.inside)
    pairs = [{"ip_address": virtual["fixed_ips"][0]["ip_address"]}]
    project.update(f"ports/{up(project)['id']}", allowed_address_pairs=pairs)
    own_lab.central.nbctl("--wait=sb", "sync")
    if port_is_up_first:
        project.host.claim(virtual["id"])
        wait_for("the owner", lambda: project.get(f"ports/{virtual['id']}")["binding:vif_details"])
    floating_ip = project.floating_ip(project.public, virtual["id"])
    if not port_is_up_first:
        assert nat(own_lab) == (virtual["id"], None)
        project.host.claim(virtual["id"])
    mac = project.get("ports", device_id=floating_ip["id"])[0]["mac_address"]
    wait_for("the MAC", lambda: nat(own_lab) == (virtual["id"], mac))


def test_sync_gives_the_external_mac_to_a_floating_ip_that_missed_its_port(own_lab, project):
    floating_ip = project.floating_ip(project.public, up(project)["id"])
    distributed = nat(own_lab)
    with contextlib.closing(sqlite3.connect(own_lab.database)) as sql, sql:
        sql.execute("UPDATE floatingips SET port_was_up = 0")
    project.update(f"floatingips/{floating_ip['id']}", description="written again")
    assert nat(own_lab)[1] is None
    assert deuteron(own_lab, "sync", "--mode=repair").returncode == 0
    assert nat(own_lab) == distributed


@pytest.mark.warns("Repaired")
@pytest.mark.parametrize("cause", ["option", "balancer", "repair"])
def test_neighbours_are_flushed_whenever_the_external_mac_changes(own_lab, project, cause):
    port, nbctl = up(project), own_lab.central.nbctl
    floating_ip = project.floating_ip(project.public, port["id"])
    wait_for_flushes(own_lab)
    learn(project, floating_ip["floating_ip_address"], "203.0.113.200")
    if cause == "option":
        own_lab.server.kill()
        own_lab.start_server()
    elif cause == "balancer":
        member = "member_1_{ip_address}:80_{subnet_id}".format(**port["fixed_ips"][0])
        nbctl("create", "Load_Balancer", f'external_ids:pool_1="{member}"')
    else:
        nbctl("clear", "NAT", floating_ip["id"], "external_mac")
    wait_for("the flush", lambda: remembered(own_lab) == ["203.0.113.200"])


def test_a_floating_ip_that_forwards_ports_has_its_limit(own_lab, project):
    def policy(rate):
        made = project.create("qos/policies")
        project.create(f"qos/policies/{made['id']}/bandwidth_limit_rules", max_kbps=rate)
        return made["id"]

    def limits():
        rows = (row for row in nb.rows(own_lab, "QoS") if "neutron:fip_id" in row["external_ids"])
        return {row["match"]: row["bandwidth"]["rate"] for row in rows}

    port, floating_ip = project.port(project.inside), project.floating_ip(project.public)
    path, gateway = f"floatingips/{floating_ip['id']}", project.gateway_port(project.edge)["id"]
    match = (
        f'inport == "{gateway}" && ip4.src == {floating_ip["floating_ip_address"]} '
        f'&& is_chassis_resident("cr-lrp-{gateway}")'
    )
    project.update(f"networks/{project.public['id']}", qos_policy_id=policy(100))
    assert limits() == {}
    forwarding = project.create(
        f"{path}/port_forwardings",
        {"protocol": "tcp", "external_port": 1, "internal_port": 2},
        internal_port_id=port["id"],
        internal_ip_address=port["fixed_ips"][0]["ip_address"],
    )
    assert limits() == {match: 100}
    project.update(path, qos_policy_id=policy(200))
    assert limits() == {match: 200}
    assert not nb.rows(own_lab, "NAT", type="dnat_and_snat")
    nb.assert_in_sync(own_lab)
    project.delete(f"{path}/port_forwardings/{forwarding['id']}")
    assert limits() == {}


@pytest.mark.warns("Repaired")
def test_a_hand_made_snat_rule_stays_if_it_has_external_ids(own_lab, project):
    def sources():
        return {row["logical_ip"] for row in nb.rows(own_lab, "NAT", type="snat")}

    ours, router = sources(), f"neutron-{project.edge['id']}"
    own_lab.central.nbctl(
        *("--id=@nat", "create", "NAT", "type=snat", "external_ip=203.0.113.77"),
        *("logical_ip=10.9.0.0/24", "external_ids:owner=operator"),
        *("--", "add", "Logical_Router", router, "nat", "@nat"),
        *("--", "lr-nat-add", router, "snat", "203.0.113.77", "10.8.0.0/24"),
    )
    wait_for("the unmarked rule to go", lambda: sources() == {*ours, "10.9.0.0/24"})
    project.update(f"routers/{project.edge['id']}", external_gateway_info=None)
    assert sources() == {"10.9.0.0/24"}


def test_a_move_tells_both_servers_and_flushes_only_its_own_neighbours(own_lab, project):
    old, new = up(project), up(project)
    floating_ip = project.floating_ip(project.public, old["id"])
    own_lab.nova.wait_for_event("network-changed", old["id"])
    address = floating_ip["floating_ip_address"]
    learn(project, address, "203.0.113.200")
    own_lab.nova.events.clear()
    project.update(f"floatingips/{floating_ip['id']}", port_id=new["id"])
    for port in (old, new):
        own_lab.nova.wait_for_event("network-changed", port["id"])
    wait_for("the flush", lambda: remembered(own_lab) == ["203.0.113.200"])
    assert "neutron:port_fip" not in nb.switch_port(own_lab, old["id"])["external_ids"]
    assert nb.switch_port(own_lab, new["id"])["external_ids"]["neutron:port_fip"] == address


@pytest.mark.warns("Repaired")
def test_a_balancers_member_is_central_for_as_long_as_it_is_one(own_lab, project):
    member = up(project)
    project.floating_ip(project.public, member["id"])
    distributed, held = nat(own_lab), member["fixed_ips"][0]
    pool = (
        f'external_ids:pool_1="member_{uuid.uuid4()}_{held["ip_address"]}:80_{held["subnet_id"]}"'
    )
    nbctl, switch = own_lab.central.nbctl, f"neutron-{project.inside['id']}"
    nbctl(
        "lb-add",
        "theirs",
        "10.0.0.99:80",
        f"{held['ip_address']}:80",
        "--",
        "ls-lb-add",
        switch,
        "theirs",
    )
    nbctl("set", "Load_Balancer", "theirs", pool)
    wait_for("the member to be central", lambda: nat(own_lab) == (None, None))
    nb.assert_in_sync(own_lab)
    before = nb.contents(own_lab)
    nbctl("lr-del", f"neutron-{project.edge['id']}")
    wait_for("the repair", lambda: nb.contents(own_lab) == before)
    nbctl("lb-del", "theirs")
    wait_for("the member to be distributed", lambda: nat(own_lab) == distributed)


DAMAGE = {
    "nat removed": "lr-nat-del {router}",
    "routes removed": "lr-route-del {router}",
    "gateway removed": "lrp-del lrp-{gateway}",
    "peer blanked": 'set Logical_Switch_Port {gateway} type="" options={{}}',
    "chassis removed": "ha-chassis-group-remove-chassis {router} {chassis}",
    "priority changed": "ha-chassis-group-add-chassis {router} {chassis} 3",
    "balancer detached": "lr-lb-del {router}",
    "balancer removed": "lb-del pf-floatingip-{floating_ip}-tcp",
    "localnet removed": "lsp-del {localnet}",
    "timers changed": "set NB_Global . options:bfd-mult=9",
}


@pytest.mark.warns("Repaired")
def test_damage_heals_and_foreign_rows_stay(own_lab, project):
    project.floating_ip(project.public, up(project)["id"])
    port, floating_ip = project.port(project.inside), project.floating_ip(project.public)
    target = {
        "internal_port_id": port["id"],
        "internal_ip_address": port["fixed_ips"][0]["ip_address"],
    }
    project.create(
        f"floatingips/{floating_ip['id']}/port_forwardings",
        target,
        protocol="tcp",
        external_port=1,
        internal_port=2,
    )
    gateway = project.gateway_port(project.edge)
    project.host.claim(f"cr-lrp-{gateway['id']}")
    project.wait_for_status(gateway, "ACTIVE")
    names = {
        "router": f"neutron-{project.edge['id']}",
        "gateway": gateway["id"],
        "floating_ip": floating_ip["id"],
    }
    names |= {
        "chassis": project.host.name,
        "localnet": nb.rows(own_lab, "Logical_Switch_Port", type="localnet")[0]["name"],
    }
    nbctl = own_lab.central.nbctl
    for command in DAMAGE.values():
        nbctl(*command.format(**names).split())
        wait_for(f"the repair of {command}", lambda: nb.sync_plan(own_lab) == [])
    assert len(nb.rows(own_lab, "NAT")) == 2
    assert nbctl("get", "NB_Global", ".", "options:bfd-mult").strip() == '"3"'
    nbctl("lr-route-add", names["router"], "10.9.0.0/16", "10.0.0.9")
    nbctl("lrp-add", names["router"], "theirs", "02:00:00:00:00:09", "10.8.0.1/24")
    project.update(f"routers/{project.edge['id']}", routes=[], name="again")
    assert "10.9.0.0/16" in nbctl("lr-route-list", names["router"])
    assert "theirs" in nbctl("lrp-list", names["router"])


def test_a_port_that_serves_a_router_cannot_be_taken_from_it(project):
    floating_ip = project.floating_ip(project.public)
    for device in (project.edge, floating_ip):
        for port in project.get("ports", device_id=device["id"]):
            for values in ({"device_owner": ""}, {"device_id": "mine"}, {"fixed_ips": []}):
                assert (
                    refusal(project.update, f"ports/{port['id']}", values).type
                    == "ServicePortInUse"
                )


def test_the_external_mac_comes_when_a_subport_joins_a_running_trunk(own_lab, project):
    trunk = project.create("trunks", port_id=up(project)["id"])
    subport = project.port(project.inside)
    floating_ip = project.floating_ip(project.public, subport["id"])
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 7}
    project.call("PUT", f"trunks/{trunk['id']}/add_subports", {"sub_ports": [tagged]})
    mac = project.get("ports", device_id=floating_ip["id"])[0]["mac_address"]
    assert nat(own_lab) == (subport["id"], mac)


def test_a_floating_ip_lands_while_its_gateway_has_no_address(own_lab, project):
    wire = {"provider:network_type": "vlan", "provider:physical_network": PHYSNET}
    public = project.network(**{"router:external": True, "provider:segmentation_id": 9}, **wire)
    inside = project.network("10.1.0.0/24")
    project.router(public, inside)
    project.subnet(public, "192.0.2.0/24", service_types=["network:floatingip"])
    project.floating_ip(public, project.port(inside)["id"])

    def has_gateway_port():
        return [bool(row["gateway_port"]) for row in nb.rows(own_lab, "NAT", type="dnat_and_snat")]

    assert has_gateway_port() == [False]
    project.subnet(public, "198.51.100.0/24")
    assert has_gateway_port() == [True]
