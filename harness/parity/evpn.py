"""The scenario about `evpn`. It needs OVN 26.03."""

from harness.parity.builders import geneve_network, subnet

CONFIG = {"DEFAULT": {"service_plugins": "ovn-router,evpn"}}


def play(t):
    t.chassis("rack-1", gateway=True, name="node-a")
    t.wait_until("agents?host=rack-1", alive=True)
    t.wait_until("extensions/evpn", alias="evpn")
    router = t.create("routers", evpn_vni=5000, name="chosen")
    automatic, plain = t.create("routers", evpn_vni=0), t.create("routers", name="plain")
    for vni in (5000, -1, 2**24, "many"):
        t.create("routers", evpn_vni=vni)
    t.update("routers", router, evpn_vni=7)
    t.request("GET", "routers?name=chosen")
    network, other = geneve_network(t, 5500), geneve_network(t, 5501)
    first, second = subnet(t, network, "10.1.0.0/24"), subnet(t, network, "10.2.0.0/24")
    _interface(t, "add", plain, first, advertise_host=True)
    _interface(t, "add", router, first, advertise_host=True)
    _interface(t, "add", router, second, advertise_host=True)
    _interface(t, "add", router, subnet(t, other, "10.3.0.0/24"))
    t.nbctl(
        "--timeout=20",
        "wait-until",
        "HA_Chassis_Group",
        f"evpn-hcg-{router['id']}",
        "ha_chassis!=[]",
    )
    t.rows("with two VNIs")
    _interface(t, "remove", router, first)
    _interface(t, "add", router, second, advertise_host=True)
    t.delete("routers", automatic)
    t.rows("with one")


def _interface(t, verb, router, inner, **more):
    body = {"subnet_id": inner["id"], **more}
    t.request("PUT", f"routers/{router['id']}/{verb}_router_interface", body)
