"""Refusals that Neutron keeps in its validators and callbacks, and second ways to a change."""

from functools import partial

import pytest

from harness.chassis import FakeChassis
from harness.parity.builders import MISSING, at
from harness.project import addresses, refusal


def test_the_limit_of_dhcp_options_holds_for_the_port(project):
    def options(names, value="x"):
        return [{"opt_name": f"option-{name}", "opt_value": value} for name in names]

    port = project.port(project.network(), extra_dhcp_opts=options(range(100)))
    update = partial(project.update, f"ports/{port['id']}")
    assert "at most 100" in refusal(update, extra_dhcp_opts=options([100])).message
    swapped = update(extra_dhcp_opts=options([0], None) + options([100]))
    assert len(swapped["extra_dhcp_opts"]) == 100


@pytest.mark.warns("No gateway chassis")
def test_a_router_ports_update_makes_the_routers_checks(project):
    public = project.public_network(physnet=None)
    first = project.network("10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24", "203.0.113.0/25")
    router = project.router(public, project.network("10.0.2.0/24"))
    project.subnet(first, "fd00::/64", ipv6_address_mode="dhcpv6-stateful")
    interface = project.port(first, fixed_ips=at("10.0.1.1"))
    project.act(router, "add_router_interface", port_id=interface["id"])

    def move(*addresses, port=interface):
        return project.update(f"ports/{port['id']}", fixed_ips=at(*addresses))

    assert "overlaps" in refusal(move, "10.0.2.1").message
    assert "overlaps" in refusal(move, "203.0.113.1").message
    assert "multiple IPv4 subnets" in refusal(move, "10.0.1.1", "10.0.3.1").message
    assert "external router" in refusal(move, "10.0.1.1", "fd00::1").message

    server = project.port(first, fixed_ips=at("10.0.1.50"))
    floating_ip = project.floating_ip(public, server["id"])
    assert refusal(move, "10.0.3.1").type == "RouterInterfaceInUseByFloatingIP"
    project.delete(f"floatingips/{floating_ip['id']}")
    path = f"routers/{router['id']}"
    project.update(path, routes=[{"destination": "10.9.0.0/24", "nexthop": "10.0.1.9"}])
    assert refusal(move, "10.0.3.1").type == "RouterInterfaceInUseByRoute"
    assert refusal(move, "10.0.1.9").type == "InvalidRoutes"
    assert addresses(move("10.0.1.77")) == ["10.0.1.77"]
    project.update(path, routes=[{"destination": "10.9.0.0/24", "nexthop": "203.0.113.200"}])
    assert addresses(move("10.0.3.1")) == ["10.0.3.1"]

    gateway = project.gateway_port(router)
    project.subnet(public, "10.0.3.0/24")
    project.subnet(public, "192.0.2.0/24")
    assert "same as the gateway" in refusal(move, "203.0.113.1", port=gateway).message
    assert refusal(move, "192.0.2.9", port=gateway).type == "InvalidRoutes"
    assert "overlaps" in refusal(move, "10.0.3.9", port=gateway).message
    info = {"network_id": public["id"], "external_fixed_ips": at("203.0.113.9", "10.0.3.9")}
    assert "overlaps" in refusal(project.update, path, external_gateway_info=info).message


@pytest.mark.warns("No gateway chassis")
def test_a_new_external_subnet_puts_no_prefix_on_a_router_twice(project):
    public = project.public_network(physnet=None)
    clashing, other = project.router(public, project.network("fd00::/64")), project.router(public)
    project.subnet(public, "fd00::/64")
    assert [len(project.gateway_port(each)["fixed_ips"]) for each in (clashing, other)] == [1, 2]


@pytest.fixture
def port(project):
    """Its network's metadata port has 10.0.0.2."""
    return project.port(project.network("10.0.0.0/24"))


def pair(address, mac=None):
    return [{"ip_address": address, **({"mac_address": mac} if mac else {})}]


def test_a_pair_is_unicast_and_not_the_metadata_ports(project, port):
    errors = {
        "HTTPBadRequest": [
            *map(pair, ("224.0.0.18", "ff02::12", "FF02:0::12/128", "128.0.0.0/1", "::/0")),
            pair("10.0.0.9", "01:00:5e:00:00:12"),
            pair("10.0.0.0/255.0.0.0"),
        ],
        "InvalidInput": [pair("10.0.0.2"), pair("10.0.0.2/32")],
    }
    update = partial(project.update, f"ports/{port['id']}")
    for call in update, partial(project.port, {"id": port["network_id"]}):
        for error, refused in errors.items():
            for pairs in refused:
                assert refusal(call, allowed_address_pairs=pairs).type == error, pairs
    allowed = at("0.0.0.0/0", "10.0.0.0/24", "fd00::/8")
    assert len(update(allowed_address_pairs=allowed)["allowed_address_pairs"]) == 3
    found = project.get(
        "ports", project_id=project.id, allowed_address_pairs="ip_address=FD00:0::/8"
    )
    assert [each["id"] for each in found] == [port["id"]]


def test_a_bound_ports_pair_has_its_own_mac_or_one_of_vrrp(lab, project, port):
    chassis = FakeChassis(lab.ovn, lab.central.sb.remote)
    update, host = partial(project.update, f"ports/{port['id']}"), {"binding:host_id": chassis.host}
    plain = {"allowed_address_pairs": pair("10.0.0.9", "02:00:00:00:00:01")}
    update(plain)
    refusals = [
        refusal(update, host),
        refusal(project.port, {"id": port["network_id"]}, host | plain),
    ]
    vrrp = pair("10.0.0.9", "00:00:5e:00:01:07") + pair("fd00::9", "00:00:5e:00:02:07")
    assert update(host, allowed_address_pairs=vrrp + pair("10.0.0.8"))["binding:vif_type"] == "ovs"
    refusals.append(refusal(update, plain))
    refusals.append(refusal(update, allowed_address_pairs=pair("10.0.0.9", "00:00:5e:00:02:07")))
    assert {(each.status, each.type) for each in refusals} == {(400, "InvalidVirtualMACAddress")}
    project.delete(f"ports/{port['id']}")
    chassis.remove()


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"device_owner": "network:floatingip"}, "OVNPortUpdateError"),
        ({"extra_dhcp_opts": [{"opt_name": "a\nb", "opt_value": "c"}]}, "InvalidInput"),
        ({"extra_dhcp_opts": [{"opt_name": "a", "opt_value": "b\nc"}]}, "InvalidInput"),
        ({"binding:profile": {"tag": 1}}, "InvalidInput"),
        ({"binding:profile": {"vtep-logical-switch": "a"}}, "InvalidInput"),
        ({"binding:profile": {"parent_name": MISSING, "tag": 1}}, "PortNotFound"),
    ],
)
def test_a_ports_update_is_refused_as_in_neutron(project, port, values, error):
    assert refusal(project.update, f"ports/{port['id']}", values).type == error


def test_a_subnet_is_refused_as_in_neutron(project):
    subnet = partial(project.subnet, project.network(), enable_dhcp=False)
    joined = ["network:floatingip, network:router_gateway"]
    assert refusal(subnet, "10.0.0.0/24", service_types=joined).type == "InvalidInput"
    assert subnet("10.0.0.0/24", service_types=["compute:a,b"])["service_types"] == ["compute:a,b"]
    assert refusal(subnet, "10.1.0.0/31").type == "IpamValueInvalid"
    assert subnet("10.1.0.0/31", gateway_ip=None)["gateway_ip"] is None
    single = subnet("10.2.0.0/32")
    assert single["gateway_ip"] == "10.2.0.1"
    assert single["allocation_pools"] == [{"start": "10.2.0.0", "end": "10.2.0.0"}]


def test_a_routed_subnet_stays_while_it_has_a_ports_only_address(project):
    network = project.network()
    routed = {"segment_id": project.get("segments", network_id=network["id"])[0]["id"]}
    subnet = project.subnet(network, "fd00::/64", ipv6_address_mode="slaac", **routed)
    port, path = (
        project.port(network, fixed_ips=[{"subnet_id": subnet["id"]}]),
        f"subnets/{subnet['id']}",
    )
    assert refusal(project.delete, path).type == "SubnetInUse"
    project.subnet(network, "10.0.0.0/24", **routed)
    project.update(f"ports/{port['id']}", fixed_ips=at("10.0.0.9"))
    project.delete(path)


def test_a_new_owner_takes_no_unsecured_port_onto_a_private_vlan(new_world):
    admin = new_world().admin
    port = admin.port(admin.network(pvlan=True), device_owner="network:probe")
    refused = refusal(admin.update, f"ports/{port['id']}", device_owner="compute:nova")
    assert refused.type == "PVLANPortSecurityDisabled"
