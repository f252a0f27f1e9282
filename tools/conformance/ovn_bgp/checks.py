"""What the peer learns, and whether its packets arrive. Each check builds on those before it."""

import json
import sys
import time

from deuteron.lab.guests import Guest
from deuteron.lab.processes import attempt, wait_for
from harness import frames, northbound
from tools.conformance.ovn_bgp.stage import BRIDGE, FAR_AWAY, FAR_AWAY_6, PATIENCE, Stage

__all__ = ["ALL", "Stage"]

# From the API's reply until the peer's kernel has the route.
_SECONDS_TO_LEARN = 2.0


def _learns(stage, what, address, *hosts, within=_SECONDS_TO_LEARN):
    started, wanted = time.monotonic(), {host.name for host in hosts}
    wait_for(f"{address} at {wanted}", lambda: stage.peer.hosts_for(address) == wanted, PATIENCE)
    seconds = time.monotonic() - started
    print(f"      {what}: {seconds:.2f} s", flush=True)
    assert seconds <= within, f"{what} took {seconds:.2f} s"


def _connects(source, target, address, seen_as=None):
    """Neighbours are learnt at the cost of the first packets."""
    found = wait_for(
        f"a connection to {address}", lambda: source.seen_as(target, address, 8080), PATIENCE
    )
    assert seen_as in (None, found.removeprefix("::ffff:")), f"it came from {found}"


def _command(stage, *args):
    argv = [
        sys.executable,
        "-m",
        "deuteron",
        *args,
        f"--config-file={stage.lab.home}/deuteron.conf",
    ]
    done = attempt(argv, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _gateway(stage):
    """Its address, and its hosts with the active one first."""
    (port,) = stage.api.get("ports", device_owner="network:router_gateway")
    address = next(each["ip_address"] for each in port["fixed_ips"] if "." in each["ip_address"])
    active = stage.api.get(f"ports/{port['id']}")["binding:host_id"]
    return address, sorted(stage.lab.gateways, key=lambda host: host.name != active)


def _sessions(stage):
    def have_learnt():
        learnt = stage.lab.central.sbctl("--bare", "--columns=ip_prefix", "list", "Learned_Route")
        return learnt.count("0.0.0.0/0") == len(stage.everyone)

    wait_for("each host's default route in SB", have_learnt, PATIENCE)
    stage.create_networks()


def _provider_address(stage):
    host, compute = stage.lab.hosts[0], stage.compute
    port = compute.create_port("direct", stage.public["id"], security_groups=[stage.group["id"]])
    address = next(each["ip_address"] for each in port["fixed_ips"] if "." in each["ip_address"])
    # Plugged first, so that the binding is the last thing that the route waits for.
    guest = stage.direct = compute.guests[port["id"]] = Guest(host, port["id"], port["mac_address"])
    guest.plug()
    compute.bind(port, host.name)
    _learns(stage, "a provider address is learnt", address, host)
    guest.power_on()
    stage.ready(guest, port)
    _connects(stage.peer, guest, address, FAR_AWAY)
    _connects(guest, stage.peer, FAR_AWAY, address)


def _ipv6(stage):
    guest = stage.direct
    address = next(e["ip_address"] for e in guest.port["fixed_ips"] if ":" in e["ip_address"])
    (subnet,) = stage.api.get("subnets", network_id=stage.public["id"], ip_version=6)
    guest.namespace.script(
        f"ip addr add {address}/64 dev eth0", f"ip route add default via {subnet['gateway_ip']}"
    )
    assert stage.peer.hosts_for(address) == {guest.host.name}
    _connects(stage.peer, guest, address, FAR_AWAY_6)
    _connects(guest, stage.peer, FAR_AWAY_6, address)


def _between_hosts(stage):
    other = stage.boot("neighbour", stage.public, stage.lab.hosts[1])
    _connects(stage.direct, other, other.ip, stage.direct.ip)
    stage.api.delete(f"ports/{other.port_id}")
    _learns(stage, "a provider address is lost", other.ip)


def _snat(stage):
    stage.inside = stage.boot("inside", stage.private, stage.lab.hosts[1])
    _connects(stage.inside, stage.peer, FAR_AWAY, _gateway(stage)[0])


def _floating_ip(stage):
    guest, api = stage.inside, stage.api
    wanted = {"floating_network_id": stage.public["id"], "port_id": guest.port_id}
    floating_ip = api.create("floatingips", wanted)
    address = floating_ip["floating_ip_address"]
    _learns(stage, "a floating IP is learnt", address, guest.host)
    _connects(stage.peer, guest, address, FAR_AWAY)
    _connects(guest, stage.peer, FAR_AWAY, address)
    _connects(stage.direct, guest, address, stage.direct.ip)
    api.delete(f"floatingips/{floating_ip['id']}")
    _learns(stage, "a floating IP is lost", address)
    stage.floating_ip = api.create("floatingips", wanted)["floating_ip_address"]


def _diagnostics(stage):
    _connects(stage.peer, stage.inside, stage.floating_ip)
    for kind, name, host in (
        ("floatingip", stage.floating_ip, stage.inside.host),
        ("port", stage.direct.port_id, stage.direct.host),
    ):
        chain = json.loads(_command(stage, "explain", kind, name, "--json"))["explanation"][
            "chains"
        ][0]
        assert f"to FRR on {host.name}" in chain["links"][-1]["text"], chain
    assert "4 host(s) with a peer bridge" in _command(stage, "doctor", "--json")


def _migrate(stage, guest, address, what):
    """As Nova does it live. Returns the guest on its new host."""
    (target,) = (host for host in stage.lab.hosts if host is not guest.host)
    api, path, since = stage.api, f"ports/{guest.port_id}", time.monotonic()
    twin = Guest(target, guest.port_id, guest.port["mac_address"])
    api.create(f"{path}/bindings", host=target.name)
    api.update(path, {"binding:profile": {"migrating_to": target.name}})
    twin.plug()
    stage.lab.nova.wait_for_event("network-vif-plugged", guest.port_id, since)
    guest.destroy()
    twin.power_on()
    with frames.Wire(twin) as wire:
        wire.send(frames.rarp(frames.mac_of(guest.port)))
    api.call("PUT", f"{path}/bindings/{target.name}/activate")
    _learns(stage, f"{what} follows a migration", address, target)
    api.delete(f"{path}/bindings/{guest.host.name}")
    stage.compute.guests[guest.port_id] = stage.ready(twin, guest.port)
    _connects(stage.peer, twin, address, FAR_AWAY)
    return twin


def _migration(stage):
    stage.inside = _migrate(stage, stage.inside, stage.floating_ip, "a floating IP")
    stage.direct = _migrate(stage, stage.direct, stage.direct.ip, "a provider address")


def _leak(stage):
    path, (_, (active, _)) = f"subnets/{stage.inner['id']}", _gateway(stage)
    guest = stage.plain = stage.boot("leaked", stage.private, stage.lab.hosts[1])
    assert not stage.peer.hosts_for(guest.ip)
    stage.api.update(path, leak_routes=True)
    _learns(stage, "a leaked address is learnt", guest.ip, active)
    _connects(stage.peer, guest, guest.ip, FAR_AWAY)
    assert f"to FRR on {active.name}" in _command(stage, "explain", "port", guest.port_id, "--json")
    assert stage.peer.hosts_for(stage.floating_ip) == {stage.inside.host.name}
    stage.api.update(path, leak_routes=False)
    _learns(stage, "a leaked address is lost", guest.ip)
    stage.api.update(path, leak_routes=True)


def _healing(stage):
    guest, central = stage.direct, stage.lab.central
    central.nbctl("lr-del", "bgp-lr-main")
    guest.host.ofctl("del-flows", BRIDGE)
    wait_for("the flows", lambda: "priority=80" in guest.host.ofctl("dump-flows", BRIDGE), PATIENCE)
    wait_for("the rows", lambda: not northbound.sync_plan(stage.lab), PATIENCE)
    central.nbctl("--wait=hv", "sync")
    # Before 26.03.2, OVN drops the new router's ARP requests, so the guest must speak first.
    guest.namespace.run("ip", "neigh", "flush", "dev", "eth0")
    _connects(guest, stage.peer, FAR_AWAY, guest.ip)
    _connects(stage.peer, guest, guest.ip, FAR_AWAY)
    _connects(stage.peer, stage.inside, stage.floating_ip, FAR_AWAY)


def _centralised(stage):
    lab, (_, (active, _)) = stage.lab, _gateway(stage)
    lab.server.kill()
    lab.start_server({**stage.config, "ovn": {"enable_distributed_floating_ip": False}})
    stage.api = lab.api
    wait_for("the new rows", lambda: not northbound.sync_plan(lab), PATIENCE)
    _learns(stage, "a floating IP has moved to its gateway", stage.floating_ip, active)
    _connects(stage.peer, stage.inside, stage.floating_ip, FAR_AWAY)


def _failover(stage):
    address, (active, standby) = _gateway(stage)
    _connects(stage.plain, stage.peer, FAR_AWAY, address)
    assert stage.peer.hosts_for(address) == {active.name}
    active.crash()
    # BFD notices after 3 s, and so does the BGP session's hold timer.
    _learns(stage, "a gateway's address follows a crash", address, standby, within=8)
    _learns(stage, "a floating IP has followed", stage.floating_ip, standby)
    _connects(stage.peer, stage.inside, stage.floating_ip, FAR_AWAY)
    _learns(stage, "a leaked address has followed", stage.plain.ip, standby)
    _connects(stage.peer, stage.plain, stage.plain.ip, FAR_AWAY)
    _connects(stage.plain, stage.peer, FAR_AWAY, address)


def _sync(stage):
    assert not northbound.sync_plan(stage.lab)
    for host in stage.lab.hosts:
        assert " ERROR " not in (log := host.agent.log.read_text()), log


ALL = {
    "each host learns its default route from the peer": _sessions,
    "a provider address is learnt and reached": _provider_address,
    "so is its IPv6 address": _ipv6,
    "provider addresses on two hosts meet, and a deleted one is lost": _between_hosts,
    "a guest without a floating IP gets out": _snat,
    "a floating IP is learnt, reached and lost": _floating_ip,
    "explain and doctor agree": _diagnostics,
    "addresses follow a live migration": _migration,
    "a leaked subnet is learnt, reached and lost": _leak,
    "deleted rows and flows come back": _healing,
    "a floating IP that is not distributed is reached at its gateway": _centralised,
    "a gateway's address follows a failover": _failover,
    "a full sync plans nothing": _sync,
}
