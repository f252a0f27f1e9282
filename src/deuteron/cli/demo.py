"""Boots two guests on two hosts, with real packets. Any step that fails ends the command."""

import time
from argparse import Namespace

from deuteron.cli.terminal import console
from deuteron.cli.timeline import Timeline, clean_up_on_signals
from deuteron.lab.client import Json
from deuteron.lab.cloud import Lab
from deuteron.lab.guests import Guest
from deuteron.lab.hosts import NoHosts
from deuteron.lab.installation import Installation
from deuteron.lab.processes import LabError, wait_for

_OPEN_PORT = 80
_CLOSED_PORT = 22


def demo(args: Namespace) -> int:
    clean_up_on_signals()
    started = time.monotonic()
    ovn = Installation(args.ovn_prefix)
    report = Timeline(f"A private cloud on OVN {ovn.version}")
    with Lab(ovn) as lab:
        report("OVN started", "NB, SB and northd")
        try:
            lab.add_hosts(2, gateways=1)
        except NoHosts as error:
            raise LabError(f"The demo needs root or user namespaces. {error}") from None
        report("hosts registered", ", ".join(host.name for host in lab.hosts + lab.gateways))
        lab.start_server()
        report("API serving", f"http://127.0.0.1:{lab.server.port}, on SQLite")
        network = lab.api.create("networks", name="web")
        subnet = lab.api.create(
            "subnets", network_id=network["id"], ip_version=4, cidr="10.0.0.0/24"
        )
        group = lab.api.create("security-groups", name="web")
        _allow(lab, group, protocol="tcp", port_range_min=_OPEN_PORT, port_range_max=_OPEN_PORT)
        report("network created", f"{subnet['cidr']}, and a group that admits TCP {_OPEN_PORT}")

        guests, address = [], ""
        for number, host in enumerate(lab.hosts, 1):
            report = Timeline(f"web-{number} on {host.name}")
            port = lab.compute.create_port(
                f"web-{number}", network["id"], report, security_groups=[group["id"]]
            )
            guests.append(lab.compute.boot(port, host, report))
            lab.compute.first_breath(guests[-1], report)
            address = port["fixed_ips"][0]["ip_address"]
        _show_filtering(lab, group, guests[0], guests[1], address)
        _show_routing(lab, group, subnet, guests[1])
    elapsed = time.monotonic() - started
    console.print(
        f"\nAll of it happened, in {elapsed:.1f} s. Nothing is left behind.", style="bold"
    )
    return 0


def _show_filtering(lab: Lab, group: Json, source: Guest, target: Guest, address: str) -> None:
    report = Timeline(f"From web-1 to web-2 at {address}, across hosts")
    wait_for("a TCP connection", lambda: source.can_connect(target, address, _OPEN_PORT, 0.3))
    report(f"TCP {_OPEN_PORT} allowed", "by the group's rule")
    if source.can_ping(address):
        raise LabError("A ping got through without a rule")
    report("ping denied", "no rule admits it; no reply in 1 s")
    rule = _allow(lab, group, protocol="icmp")
    lab.central.nbctl("--wait=hv", "sync")
    wait_for("a ping", lambda: source.can_ping(address))
    report("ping allowed", f"by the new rule {rule['id']}")
    if source.can_connect(target, address, _CLOSED_PORT):
        raise LabError(f"TCP {_CLOSED_PORT} got through without a rule")
    report(f"TCP {_CLOSED_PORT} denied", "web-2 listens, but no rule admits it; no reply in 1 s")


def _show_routing(lab: Lab, group: Json, subnet: Json, guest: Guest) -> None:
    report, outside = Timeline("Between web-2 and the outside, through a router"), lab.outside
    public = lab.create_public_network()
    router = lab.api.create(
        "routers", name="edge", external_gateway_info={"network_id": public["id"]}
    )
    lab.api.call("PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    report("router created", f"with a gateway to {outside.CIDR}")
    gateway = {"device_id": router["id"], "device_owner": "network:router_gateway"}
    host = wait_for("the gateway", lambda: lab.api.get("ports", gateway)[0]["binding:host_id"])
    report("gateway active", f"on {host}")
    source = wait_for(
        "SNAT", lambda: guest.seen_as(outside, outside.FAR_AWAY, _OPEN_PORT, timeout=0.3)
    )
    report("outside reached", f"as {source}")
    ports = {"port_range_min": _OPEN_PORT, "port_range_max": _OPEN_PORT}
    _allow(lab, group, protocol="tcp", remote_group_id=None, **ports)
    floating_ip = lab.api.create(
        "floatingips", floating_network_id=public["id"], port_id=guest.port_id
    )
    address = floating_ip["floating_ip_address"]
    report("floating IP associated", address)
    wait_for("the floating IP", lambda: outside.can_connect(guest, address, _OPEN_PORT, 0.3))
    report("reached from outside", f"TCP {_OPEN_PORT} at {address}")


def _allow(lab: Lab, group: Json, **match: object) -> Json:
    ids = {"security_group_id": group["id"], "remote_group_id": group["id"]}
    rule: Json = lab.api.create("security-group-rules", ids, direction="ingress", **match)
    return rule
