"""The scenario about `ovn-bgp`. It needs OVN 26.03, and Neutron's periodic workers."""

from deuteron.lab.processes import wait_for
from harness.parity.builders import at, geneve_network, provider, subnet

CONFIG = {"DEFAULT": {"service_plugins": "ovn-router,ovn-bgp"}}

_BRIDGES = "neutron-bgp-bridges"


def play(t):
    first = t.chassis("rack-1", physnets=["public"], gateway=True, name="node-a")
    first.note({_BRIDGES: "br-eth1,br-eth2"})
    _wait_for(t, "bgp-ls-node-a-br-eth2")
    t.rows("with a chassis")
    public = t.create("networks", provider("flat", "public"), **{"router:external": True})
    t.settle()
    subnet(t, public, "203.0.113.0/24")
    t.rows("with the provider network")
    second = t.chassis("rack-2", physnets=["public"], name="node-b")
    second.note({_BRIDGES: "br-eth1"})
    _wait_for(t, "bgp-ls-node-b-br-eth1")
    t.rows("with a later chassis")
    t.create("networks", provider("flat", "other"))
    t.create("networks", provider("vlan", "foo", 5))
    _leaks(t, public)
    second.remove()
    wait_for("its rows to go", lambda: "node-b" not in t.nbctl("show"))
    t.rows("without the later chassis")


def _wait_for(t, switch):
    t.nbctl("--timeout=20", "wait-until", "Logical_Switch", switch)


def _leaks(t, public):
    network = geneve_network(t, 5400)
    inner = subnet(t, network, "10.1.0.0/24")
    t.update("subnets", inner, leak_routes=True)
    t.update("subnets", inner, leak_routes="perhaps")
    subnet(t, network, "10.2.0.0/24", leak_routes=True)
    t.update("subnets", t.request("GET", f"subnets?network_id={public['id']}")[0], leak_routes=True)
    router = _router(t, public, "203.0.113.5", inner)
    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.1.0.9"))
    address = {"floating_network_id": public["id"], "floating_ip_address": "203.0.113.9"}
    floating_ip = t.create("floatingips", address, port_id=port["id"])
    t.update("subnets", inner, leak_routes=True)
    t.rows("with a leak and a floating IP")
    overlapping = subnet(t, geneve_network(t, 5401), "10.1.0.128/25")
    _router(t, public, "203.0.113.6", overlapping)
    t.update("subnets", overlapping, leak_routes=True)
    t.update("subnets", inner, leak_routes=False)
    t.delete("floatingips", floating_ip)
    t.rows("without either")
    t.update("subnets", inner, leak_routes=True)
    t.request("PUT", f"routers/{router['id']}/remove_router_interface", {"subnet_id": inner["id"]})
    t.show("subnets", inner)
    t.rows("without the interface")


def _router(t, public, address, inner):
    gateway = {"network_id": public["id"], "external_fixed_ips": at(address)}
    router = t.create("routers", external_gateway_info=gateway)
    t.request("PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": inner["id"]})
    return router
