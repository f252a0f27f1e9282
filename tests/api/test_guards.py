"""Refusals that Neutron keeps in its validators and callbacks, and second ways to a change."""

from functools import partial

import pytest

from tests.parity.builders import at
from tests.support.project import addresses, refusal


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
