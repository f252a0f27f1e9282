"""Guests and addresses that move while traffic flows."""

import time

from deuteron.lab.guests import Guest
from deuteron.lab.processes import wait_for
from harness import frames
from harness.parity.builders import at
from harness.pings import Stream


def test_a_guest_migrates_there_and_back_and_a_third_move_is_aborted(
    lab, project, boot, compute, record_property
):
    network = project.network("10.0.0.0/24")
    guest, client = boot(network, 0), boot(network, 0)
    port, path = guest.port, f"ports/{guest.port_id}"
    twin = Guest(lab.hosts[1], port["id"], port["mac_address"])
    twin.namespace.run("ip", "addr", "add", f"{guest.ip}/24", "dev", "eth0")

    def prepare(target):
        since = time.monotonic()
        project.create(f"{path}/bindings", host=target.host.name)
        project.update(path, {"binding:profile": {"migrating_to": target.host.name}})
        target.plug()
        lab.nova.wait_for_event("network-vif-plugged", port["id"], since)
        wait_for("metadata on the target", target.host.agent_namespaces)

    def migrate(source, target):
        prepare(target)
        with frames.Wire(target) as wire:
            source.namespace.run("ip", "link", "set", "eth0", "down")
            target.power_on()
            wire.send(frames.rarp(frames.mac_of(port)))
        stream.wait_until_flowing()
        project.request("PUT", f"{path}/bindings/{target.host.name}/activate")
        source.unplug()
        project.delete(f"{path}/bindings/{source.host.name}")
        lab.central.nbctl("--wait=hv", "sync")
        stream.wait_until_flowing()
        project.wait_for_status(port, "ACTIVE")
        assert project.get(path)["binding:host_id"] == target.host.name

    try:
        with Stream(client, guest.ip, guest, twin) as stream:
            migrate(guest, twin)
            migrate(twin, guest)
            prepare(twin)
            project.update(path, {"binding:profile": {}})
            twin.unplug()
            project.delete(f"{path}/bindings/{twin.host.name}")
            lab.central.nbctl("--wait=hv", "sync")
            stream.wait_until_flowing()
        record_property("seconds without traffic", stream.longest_gap)
    finally:
        twin.destroy()
    assert [(b["host"], b["status"]) for b in project.get(f"{path}/bindings")] == [
        (guest.host.name, "ACTIVE")
    ]
    assert project.status(port) == "ACTIVE"


def test_a_virtual_ip_moves_between_two_guests(lab, project, boot):
    network, address = project.network("10.0.0.0/24"), "10.0.0.100"
    virtual, router = project.port(network, fixed_ips=at(address)), project.network("10.1.0.0/24")
    project.router(None, network, router)
    owners = [boot(network, host, allowed_address_pairs=at(address)) for host in (0, 1)]
    client = boot(router, 0)

    def owners_host():
        return project.get(f"ports/{virtual['id']}")["binding:vif_details"].get("parent_hostname")

    for owner in owners:
        owner.namespace.run("ip", "addr", "add", f"{address}/24", "dev", "eth0")
        with frames.Wire(owner) as wire:

            def is_taken(owner=owner, wire=wire):
                wire.send(frames.arp(frames.mac_of(owner.port), address, address))
                return owners_host() == owner.host.name

            wait_for("the owner's host", is_taken)
        wait_for("the owner to answer", lambda owner=owner: client.can_connect(owner, address, 80))
        owner.namespace.run("ip", "addr", "del", f"{address}/24", "dev", "eth0")
