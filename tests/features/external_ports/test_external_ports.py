from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.project import Project

SR_IOV = {"binding:vnic_type": "direct"}


def order(lab, group_uuid):
    found = nb.dump(lab.ovn, lab.central.nb.remote, ["HA_Chassis_Group", "HA_Chassis"])
    members = [
        nb.as_list(g["ha_chassis"]) for g in found["HA_Chassis_Group"] if g["_uuid"] == group_uuid
    ]
    rows = (row for row in found["HA_Chassis"] if members and row["_uuid"] in members[0])
    return [row["chassis_name"] for row in sorted(rows, key=lambda row: -row["priority"])]


def servers_of(lab, port):
    return order(lab, nb.switch_port(lab, port["id"])["ha_chassis_group"])


def test_parallel_external_ports_share_one_group(lab, project):
    network = project.network("10.0.0.0/24")
    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        clients = [stack.enter_context(Project(lab, project.id)) for _ in range(20)]
        ports = list(pool.map(lambda client: client.port(network, SR_IOV), clients))
    (group,) = nb.rows(lab, "HA_Chassis_Group", name=f"neutron-{network['id']}")
    assert {nb.switch_port(lab, port["id"])["ha_chassis_group"] for port in ports} == {
        group["_uuid"]
    }


@pytest.mark.warns("No gateway chassis")
def test_an_external_port_is_served_by_its_own_hosts_unless_its_network_has_a_router(own_lab):
    own_lab.start_server()

    def chassis(**kind):
        return FakeChassis(own_lab.ovn, own_lab.central.sb.remote, physnets=[PHYSNET], **kind).name

    with Project(own_lab) as project:
        network = project.network("10.0.0.0/24")
        port = project.port(network, SR_IOV)
        gateways = {chassis(gateway=True) for _ in range(3)}
        wait_for("the gateway hosts", lambda: set(servers_of(own_lab, port)) == gateways)
        own = chassis(options=["enable-chassis-as-extport-host"])
        wait_for("its own host", lambda: servers_of(own_lab, port) == [own])
        router = project.router(project.public_network(), network)
        (group,) = nb.rows(own_lab, "HA_Chassis_Group", name=f"neutron-{router['id']}")
        assert servers_of(own_lab, port) == order(own_lab, group["_uuid"])
        assert set(servers_of(own_lab, port)) == gateways
        project.update(f"routers/{router['id']}", external_gateway_info=None)
        assert servers_of(own_lab, port) == [own]
