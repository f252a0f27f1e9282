import pytest

from harness.project import refusal


def trunk_with_subport(project, parent, subport):
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 7}
    return project.create("trunks", port_id=parent["id"], sub_ports=[tagged])


@pytest.mark.parametrize("role", ["TrunkParent", "SubPort"])
def test_a_router_cannot_take_a_trunks_port(project, role):
    network = project.network("10.0.0.0/24")
    ports = {"TrunkParent": project.port(network), "SubPort": project.port(network)}
    trunk_with_subport(project, *ports.values())
    add = project.act, project.router(), "add_router_interface"
    assert refusal(*add, port_id=ports[role]["id"]).type == f"PortInUseAs{role}"


def test_a_parent_does_not_go_with_its_network(project):
    network = project.network()
    parent = project.port(network)
    trunk_with_subport(project, parent, project.port(project.network()))
    project.update(f"ports/{parent['id']}", device_owner="network:dhcp")
    assert refusal(project.delete, f"networks/{network['id']}").type == "PortInUseAsTrunkParent"
