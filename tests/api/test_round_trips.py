"""A client can send back what it has read, and reads lists in Neutron's order."""

import pytest

from harness import northbound as nb
from harness.project import addresses

pytestmark = pytest.mark.warns("No gateway chassis")


def test_a_routers_actions_take_its_own_replies(project):
    network = project.network("10.0.0.0/24")
    router = project.router(project.public_network(physnet=None))
    path = f"routers/{router['id']}"
    body = {"subnet_id": network["subnets"][0], "unknown": 1}
    added = project.request("PUT", f"{path}/add_router_interface", body).body
    route = {"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}
    routed = project.act(router, "add_extraroutes", router={"routes": [{**route, "unknown": 1}]})
    assert routed["routes"] == [route]
    assert project.act(router, "remove_extraroutes", router=routed)["routes"] == []
    assert project.request("PUT", f"{path}/remove_router_interface", added).body == added
    gateways = project.act(router, "update_external_gateways", router=router)["external_gateways"]
    assert gateways == router["external_gateways"]
    assert not project.act(router, "remove_external_gateways", router=router)["external_gateways"]


def test_a_trunks_actions_take_its_parents_details(project):
    network = project.network()
    parent, subport = project.port(network), project.port(network)
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 5}
    trunk = project.create("trunks", port_id=parent["id"], sub_ports=[tagged])
    path, details = f"trunks/{trunk['id']}", project.get(f"ports/{parent['id']}")["trunk_details"]
    assert project.request("PUT", f"{path}/remove_subports", details).body["sub_ports"] == []
    assert project.request("PUT", f"{path}/add_subports", details).body["sub_ports"] == [tagged]


@pytest.mark.parametrize(
    ("path", "field"), [("subnetpools", "prefixes"), ("address-groups", "addresses")]
)
def test_prefixes_come_in_text_order_and_go_back_with_their_resource(project, path, field):
    prefixes = ["10.128.0.0/16", "10.66.0.0/16", "9.0.0.0/16"]
    item = project.create(path, {field: prefixes[::-1]}, name="some")
    path = f"{path}/{item['id']}"
    assert project.get(path)[field] == prefixes
    project.call("PUT", f"{path}/remove_{field}", item)
    assert project.get(path)[field] == []
    project.call("PUT", f"{path}/add_{field}", item)
    assert project.get(path, fields=field) == {field: prefixes}


def test_a_subnets_lists_come_in_neutrons_order(lab, project):
    routes = [
        {"destination": destination, "nexthop": f"10.1.0.{host}"}
        for destination, host in [("10.128.0.0/16", 3), ("10.66.0.0/16", 20), ("10.66.0.0/16", 3)]
    ]
    # Neutron keeps the order of name servers, and has none for pools.
    kept = {
        "dns_nameservers": ["192.0.2.9", "192.0.2.1"],
        "allocation_pools": [{"start": f"10.1.0.{n}", "end": f"10.1.0.{n}"} for n in (30, 100, 5)],
    }
    by_text = {"host_routes": routes, "service_types": ["compute:nova", "network:a"]}
    given = kept | {name: values[::-1] for name, values in by_text.items()}
    subnet = project.subnet(project.network(), "10.1.0.0/24", **given)
    assert project.get(f"subnets/{subnet['id']}", fields=list(given)) == kept | by_text
    (row,) = nb.rows(lab, "DHCP_Options", _uuid=["uuid", subnet["id"]])
    assert "10.128.0.0/16,10.1.0.3, 10.66" in row["options"]["classless_static_route"]


def test_addresses_of_both_versions_come_in_text_order(project):
    ordered = ["10.1.0.100", "10.1.0.30", "2001:db8::9", "203.0.113.9", "fd00::9"]
    cidrs = "10.1.0.0/24", "2001:db8::/64", "203.0.113.0/24", "fd00::/64"
    network = project.network(*cidrs, **{"router:external": True})
    fixed_ips = [{"ip_address": address} for address in reversed(ordered)]
    gateway = {"network_id": network["id"], "external_fixed_ips": fixed_ips}
    router = project.create("routers", external_gateway_info=gateway)
    port = project.gateway_port(router)
    assert addresses(port) == ordered
    assert router["external_gateway_info"]["external_fixed_ips"] == port["fixed_ips"]
