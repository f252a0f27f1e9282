"""What the leaf learns, and whether packets cross. Each check builds on those before it."""

from deuteron.agent_protocol import evpn as named
from deuteron.lab.guests import Guest
from deuteron.lab.processes import wait_for
from harness import northbound
from tools.conformance.evpn.stage import FAR_AWAY, VNIS, Stage

__all__ = ["ALL", "Stage"]

_PATIENCE = 20
# In both VNIs.
_GUEST = "10.1.0.9"


def _connects(source, target, address, seen_as):
    found = wait_for(
        f"a connection to {address}",
        lambda: source.seen_as(target, address, 8080, timeout=3),
        _PATIENCE,
    )
    assert found == seen_as, f"it came from {found}"


def _crosses(stage, vni):
    _connects(stage.machines[vni], stage.guests[vni], _GUEST, FAR_AWAY)
    _connects(stage.guests[vni], stage.machines[vni], FAR_AWAY, _GUEST)


def _ranked(stage, vni):
    """Its hosts, with the active one first."""
    (active,) = wait_for("the leaf's route", lambda: stage.hosts_for(vni, _GUEST), _PATIENCE)
    return sorted(stage.lab.gateways, key=lambda host: host is not active)


def _join(stage, vni):
    api = stage.api
    router = stage.routers[vni] = api.create("routers", evpn_vni=vni)
    network = api.create("networks", port_security_enabled=False)
    subnet = api.create("subnets", network_id=network["id"], cidr="10.1.0.0/24", ip_version=4)
    router["interface"] = {"subnet_id": subnet["id"]}
    body = {**router["interface"], "advertise_host": True}
    api.call("PUT", f"routers/{router['id']}/add_router_interface", body)
    port = api.create("ports", network_id=network["id"], fixed_ips=[{"ip_address": _GUEST}])
    # On the host that does not carry the router, so that its packets cross both tunnels.
    _, host = _ranked(stage, vni)
    api.update(f"ports/{port['id']}", {"binding:host_id": host.name})
    guest = stage.guests[vni] = Guest(host, port["id"], port["mac_address"])
    stage.lab.stack.callback(guest.namespace.close)
    guest.plug()
    guest.power_on()
    guest.namespace.script(f"ip addr add {_GUEST}/24 dev eth0", "ip route add default via 10.1.0.1")
    _crosses(stage, vni)


def _first(stage):
    stage.routers, stage.guests = {}, {}
    _join(stage, VNIS[0])


def _second(stage):
    _join(stage, VNIS[1])
    _crosses(stage, VNIS[0])
    for one, other in (VNIS, reversed(VNIS)):
        assert not stage.machines[one].can_connect(stage.guests[other], _GUEST, 8080, timeout=3)
        assert not stage.guests[one].can_connect(stage.machines[other], FAR_AWAY, 8080, timeout=3)


def _healing(stage):
    vni = VNIS[0]
    (active, _), vrf = _ranked(stage, vni), named.vrf(stage.routers[vni]["id"])
    active.agent.kill()
    active.namespace.run("ip", "link", "del", named.VXLAN)
    active.frr.vtysh("-c", f"configure terminal\nvrf {vrf}\nno vni {vni}")
    wait_for("the route to go", lambda: not stage.hosts_for(vni, _GUEST), _PATIENCE)
    active.agent.start()
    _crosses(stage, vni)


def _is_clean(stage, host, vni):
    config, links = host.frr.vtysh("-c", "show running-config"), host.namespace.run("ip", "link")
    has_vrf = named.vrf(stage.routers[vni]["id"]) in config + links
    return not has_vrf and f"{named.DUMMY_PREFIX}{vni}" not in links


def _deletion(stage):
    vni = VNIS[1]
    (active, _), path = _ranked(stage, vni), f"routers/{stage.routers[vni]['id']}"
    stage.api.call("PUT", f"{path}/remove_router_interface", stage.routers[vni]["interface"])
    wait_for("the route to go", lambda: not stage.hosts_for(vni, _GUEST), _PATIENCE)
    stage.api.delete(path)
    wait_for("its devices and its VRF to go", lambda: _is_clean(stage, active, vni), _PATIENCE)
    _crosses(stage, VNIS[0])


def _failover(stage):
    vni = VNIS[0]
    active, standby = _ranked(stage, vni)
    active.crash()
    # The whole host, or its FRR would go on advertising what OVN has left in the VRF.
    stage.leaf.run("ip", "link", "set", active.name, "down")
    # OVN takes a host without a living tunnel for the one that is cut off, so it must be told.
    stage.lab.central.sbctl("chassis-del", active.chassis)
    wait_for("the other host's route", lambda: standby in stage.hosts_for(vni, _GUEST), _PATIENCE)
    _crosses(stage, vni)


def _sync(stage):
    assert not northbound.sync_plan(stage.lab)


ALL = {
    "the leaf learns a guest's address, and packets cross both ways": _first,
    "a second VNI with the same addresses stays apart": _second,
    "a restarted agent restores its devices and FRR's configuration": _healing,
    "a deleted router leaves nothing on its host": _deletion,
    "the VNI moves when its dead host is removed": _failover,
    "a full sync plans nothing": _sync,
}
