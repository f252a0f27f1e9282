"""What Deuteron chooses when a request leaves it open, as Neutron does."""

from functools import partial

import pytest

from harness.project import Project, refusal


def test_a_gateway_decides_which_prefix_a_pool_gives(project):
    pool = project.create("subnetpools", name="p", prefixes=["10.8.0.0/16"], default_prefixlen=24)
    source = {"network_id": project.network()["id"], "subnetpool_id": pool["id"], "ip_version": 4}
    subnet = partial(project.create, "subnets", source)
    first = subnet(gateway_ip="10.8.5.1")
    assert first["cidr"] == "10.8.5.0/24"
    assert first["allocation_pools"] == [{"start": "10.8.5.2", "end": "10.8.5.254"}]
    assert subnet(gateway_ip="10.8.6.200", prefixlen=26)["cidr"] == "10.8.6.192/26"
    errors = {
        "10.8.5.9": "SubnetAllocationError",
        "10.9.0.1": "SubnetAllocationError",
        "10.8.9.0": "IpamValueInvalid",
        "fd00::1": "InvalidInput",
    }
    assert {gateway: refusal(subnet, gateway_ip=gateway).type for gateway in errors} == errors


@pytest.mark.parametrize("nothing", [[], None])
def test_no_allocation_pools_are_the_default_in_a_create_and_none_in_an_update(project, nothing):
    subnet = project.subnet(project.network(), "10.1.0.0/24", allocation_pools=nothing)
    assert subnet["allocation_pools"] == [{"start": "10.1.0.2", "end": "10.1.0.254"}]
    emptied = project.update(f"subnets/{subnet['id']}", allocation_pools=nothing)
    assert emptied["allocation_pools"] == []


def test_a_flat_network_is_never_allocated_unasked(own_lab):
    types = {"project_network_types": "flat,vlan", "external_network_type": "flat"}
    own_lab.start_server(
        {
            "ml2": types,
            "ml2_type_vlan": {"network_vlan_ranges": "physnet1:7:7"},
        }
    )
    with Project(own_lab) as project:
        external = refusal(project.network, **{"router:external": True})
        assert project.network()["provider:segmentation_id"] == 7
        for refused in external, refusal(project.network):
            assert (refused.status, refused.type) == (503, "NoNetworkAvailable")
        assert project.public_network()["provider:network_type"] == "flat"
