import uuid

import pytest

from deuteron.lab.processes import wait_for
from harness.command import deuteron
from tests.integrations.test_sriov import report

_BARE_METAL = {"binding:vnic_type": "baremetal"}


@pytest.fixture
def node(lab):
    wait_for("the bus", lambda: "Answering agents" in lab.server.log.read_text())
    node = str(uuid.uuid4())
    assert report(lab, node, "Baremetal Node", bridge_mappings={"left": "yes"}) == "new"
    return node


def wire(kind, physnet):
    return {"provider:network_type": kind, "provider:physical_network": physnet}


@pytest.mark.warns("Refusing to bind")
def test_a_port_is_bound_to_a_flat_network_that_its_node_reaches(lab, project, node):
    (agent,) = project.get("agents", host=node)
    assert (agent["binary"], agent["alive"]) == ("ironic-neutron-agent", True)
    flat = project.network("10.0.0.0/24", **wire("flat", "left"))
    port = project.bound_port(flat, node, **_BARE_METAL)
    assert port["binding:vif_type"] == "other"
    project.wait_for_status(port, "ACTIVE")
    assert project.update(f"ports/{port['id']}", {"binding:host_id": ""})["status"] == "DOWN"
    for network, host, reason in (
        (project.network("10.0.0.0/24", **wire("vlan", "left")), node, "no flat segment"),
        (flat, "unknown", "has not reported"),
    ):
        refused = project.bound_port(network, host, **_BARE_METAL)
        assert refused["binding:vif_type"] == "binding_failed"
        assert reason in deuteron(lab, "explain", "port", refused["id"]).stdout


@pytest.mark.warns("Refusing to bind")
def test_on_a_routed_network_a_port_gets_an_address_on_its_nodes_segment(project, node):
    network = project.create("networks", wire("vlan", "right"))
    (far,) = project.get("segments", network_id=network["id"])
    near = {"network_type": "vlan", "physical_network": "left", "segmentation_id": 98}
    near = project.create("segments", near, network_id=network["id"])
    project.subnet(network, "10.1.0.0/24", segment_id=far["id"])
    subnet = project.subnet(network, "10.2.0.0/24", segment_id=near["id"])
    port = project.bound_port(network, node, **_BARE_METAL)
    assert [each["subnet_id"] for each in port["fixed_ips"]] == [subnet["id"]]


def test_the_agent_finds_and_removes_its_nodes(lab, project, node):
    def ask(method, **arguments):
        return lab.bus.ask(
            "q-reports-plugin", method, "1.4", agent_type="Baremetal Node", **arguments
        )

    assert node in [agent["host"] for agent in ask("get_agents", is_active=True)]
    assert node not in [agent["host"] for agent in ask("get_agents", is_active=False)]
    ask("delete_agent", host=node)
    assert not project.get("agents", host=node)
