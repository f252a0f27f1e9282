"""What must hold among the real services. Each check here leaves the cloud as it found it."""

import json
import uuid

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.nova import Server
from deuteron.lab.processes import LabError
from harness import northbound
from tools.conformance.openstack.real_server import a_real_server_boots_and_runs_its_user_data
from tools.conformance.openstack.stage import BANDWIDTHS

_EGRESS = "NET_BW_EGR_KILOBIT_PER_SEC"


def a_server_lives_moves_and_leaves_nothing_behind(stage):
    openstack, lab = stage.openstack, stage.lab
    openstack(f"network create --external {_wire('flat')} public")
    openstack("subnet create --network public --subnet-range 203.0.113.0/24 --no-dhcp public")
    front, back = _network(stage, "front", "10.1.0.0/24"), _network(stage, "back", "10.2.0.0/24")
    openstack("router create --external-gateway public edge")
    openstack("router add subnet edge front")
    before = _ports_and_rows(lab)

    server = _boot(stage, f"--network {front['id']}")
    source = stage.hosts[server["OS-EXT-SRV-ATTR:host"]]
    (target,) = (host for host in stage.hosts.values() if host is not source)
    (port,) = _ports_of(stage, server)
    assert openstack(f"port show {port}")["status"] == "DOWN"
    guests = [stage.plug(port, source)]
    stage.wait_for_port(port, "ACTIVE")
    _wait_for_event(stage, source, "network-vif-plugged", port)
    assert guests[0].lease(tries=60)["ip"].startswith("10.1.0.")
    document = stage.wait("metadata", lambda: _metadata(guests[0]))
    assert (document["uuid"], document["name"]) == (server["id"], server["name"])

    openstack(f"server add network {server['id']} {back['id']}")
    (second,) = set(_ports_of(stage, server)) - {port}
    guests.append(stage.plug(second, source))
    stage.wait_for_port(second, "ACTIVE")
    floating = openstack(f"floating ip create --port {port} public")["floating_ip_address"]
    # Nova learns of it only by our event.
    stage.wait("Nova to show the floating IP", lambda: floating in _addresses(stage, server))

    openstack(f"server migrate --live-migration {server['id']}")
    for each in (port, second):
        stage.wait("the migration", lambda each=each: _migrating_to(lab, each) == target.name)
    assert openstack(f"server show {server['id']}")["status"] == "MIGRATING"
    moved = [stage.plug(each, target) for each in (port, second)]
    stage.wait_for_server(server["id"], "ACTIVE", target.name)
    for guest in guests:
        guest.destroy()
    for each in (port, second):
        stage.wait("the end of the move", lambda each=each: _has_moved(lab, each, target.name))
    assert moved[0].lease(tries=60)
    assert stage.wait("metadata", lambda: _metadata(moved[0]))["uuid"] == server["id"]

    openstack(f"floating ip delete {floating}")
    openstack(f"server delete --wait {server['id']}")
    for guest in moved:
        guest.destroy()
    assert _ports_and_rows(lab) == before
    northbound.assert_in_sync(lab)
    for line in ("router remove subnet edge front", "router delete edge"):
        openstack(line)
    openstack("network delete front back public")


def the_stand_in_answers_events_as_nova_does(stage):
    stage.openstack("flavor create --ram 64 --disk 99999999 huge")
    network = _network(stage, "events", "10.6.0.0/24")["id"]
    placed = _boot(stage, f"--network {network}")
    hostless = _boot(stage, f"--network {network} --flavor huge", "ERROR")
    stand_in = stage.lab.nova
    for server in (placed, hostless):
        host = server["OS-EXT-SRV-ATTR:host"]
        stand_in.servers[server["id"]] = Server(server["id"], "guest", server["tenant_id"], host)

    def event(server_id=placed["id"], **more):
        return {"name": "network-vif-unplugged", "server_uuid": server_id, "tag": "t", **more}

    path, statuses = "/v2.1/os-server-external-events", []
    for events in (
        [event(status="completed"), event(name="network-changed")],
        [event(), event(hostless["id"]), event(str(uuid.uuid4()))],
        [event(str(uuid.uuid4()))],
        [event(placed["id"].upper())],
        [event(), event("no-uuid")],
        [event(surplus=1)],
        [event(name="network-unheard-of")],
        [],
    ):
        real = stage.nova.request("POST", path, {"events": events})
        body = json.dumps({"events": events}).encode()
        status, answer = stand_in.answer("POST", path, {"X-Auth-Token": stand_in.token}, body)
        assert status == real.status, (events, real.body)
        assert status == 400 or answer == real.body, (answer, real.body)
        statuses.append(status)
    assert set(statuses) == {200, 207, 400}

    port = stage.openstack(
        f"port create --network {network} --device {uuid.uuid4()} --device-owner compute:nova lost"
    )["id"]
    stage.openstack(f"port delete {port}")
    dropped = f"404 to network-vif-deleted for port {port}"
    stage.wait(dropped, lambda: stage.has_logged("deuteron", dropped))
    stage.openstack(f"server delete --wait {placed['id']} {hostless['id']}")
    stage.openstack("network delete events")
    stage.openstack("flavor delete huge")


def a_guarantee_is_scheduled_by_placement(stage):
    openstack, roomy = stage.openstack, stage.lab.hosts[1].name
    network = _network(stage, "guaranteed", "10.3.0.0/24", _wire("vlan", 30))
    for name, kbps in ("silver", 6000), ("gold", 9000), ("lead", BANDWIDTHS[1] + 1):
        openstack(f"network qos policy create {name}")
        openstack(
            f"network qos rule create --type minimum-bandwidth --min-kbps {kbps} --egress {name}"
        )
    provider = _provider(stage, f"{roomy}:OVN Controller agent:br-ex")
    port, late = (
        openstack(f"port create --network {network['id']} --qos-policy silver {name}")["id"]
        for name in ("first", "late")
    )
    server = _boot(stage, f"--port {port}")

    def held():
        allocations = stage.placement(f"allocations/{server['id']}")
        return allocations.get(provider, {}).get("resources")

    assert server["OS-EXT-SRV-ATTR:host"] == roomy
    assert held() == {_EGRESS: 6000}
    homeless = _boot(stage, f"--port {late}", "ERROR")
    assert "No valid host" in homeless["fault"]["message"]

    openstack(f"port set --qos-policy gold {port}")
    assert held() == {_EGRESS: 9000}
    assert "exceed the capacity" in _refusal(stage, f"port set --qos-policy lead {port}")
    assert held() == {_EGRESS: 9000}
    # Nova finds the provider by the group's id, which has changed with the rule.
    openstack(f"server remove port {server['id']} {port}")
    stage.wait("Nova to give the bandwidth back", lambda: held() is None)

    openstack(f"server delete --wait {server['id']} {homeless['id']}")
    openstack(f"port delete {port} {late}")
    openstack("network delete guaranteed")
    openstack("network qos policy delete silver gold lead")


def a_routed_network_has_providers_and_aggregates(stage):
    openstack = stage.openstack
    network = openstack(f"network create {_wire('vlan', 40)} routed")["id"]
    (near,) = (each["ID"] for each in openstack(f"network segment list --network {network}"))
    far = openstack(
        f"network segment create --network {network} --network-type vlan --segment 40 "
        "--physical-network elsewhere far"
    )["id"]
    for number, segment in enumerate((near, far)):
        openstack(
            f"subnet create --network {network} --network-segment {segment} "
            f"--subnet-range 10.4.{number}.0/24 routed-{number}"
        )
    for segment, hosts in (near, sorted(stage.hosts)), (far, []):
        path = f"resource_providers/{segment}/inventories"
        addresses = stage.wait("the segment", lambda path=path: stage.placement(path))
        assert [addresses["IPV4_ADDRESS"][name] for name in ("total", "reserved")] == [254, 2]
        aggregate = openstack(f"aggregate show 'Neutron segment id {segment}'")
        assert sorted(aggregate["hosts"]) == hosts
        assert stage.placement(f"resource_providers/{segment}/aggregates") == [aggregate["uuid"]]

    server = _boot(stage, f"--network {network}")
    assert [address.rpartition(".")[0] for address in _addresses(stage, server)] == ["10.4.0"]
    port = openstack(f"port create --network {network} --fixed-ip subnet=routed-1 far")["id"]
    homeless = _boot(stage, f"--port {port}", "ERROR")
    assert "No valid host" in homeless["fault"]["message"]

    openstack(f"server delete --wait {server['id']} {homeless['id']}")
    openstack(f"port delete {port}")
    openstack(f"network delete {network}")
    for segment in (near, far):
        path = f"resource_providers/{segment}"
        stage.wait("the provider to go", lambda path=path: stage.placement(path) is None)
    assert openstack("aggregate list") == []


def the_sriov_agent_is_served(stage):
    openstack, host = stage.openstack, stage.lab.hosts[0].name
    query = {"agent_type": "NIC Switch agent"}
    stage.wait("the agent", lambda: stage.lab.api.get("agents", query))
    (agent,) = openstack("network agent list --agent-type nic")
    assert (agent["Host"], agent["Alive"]) == (host, True)
    card = _provider(stage, f"{host}:NIC Switch agent:absent0")
    assert "CUSTOM_VNIC_TYPE_DIRECT" in stage.placement(f"resource_providers/{card}/traits")

    _network(stage, "direct", "10.5.0.0/24", _wire("vlan", 50))
    slot = "0000:03:10.1"
    created = openstack("port create --network direct --vnic-type direct function")
    binding = {"binding:host_id": host, "binding:profile": {"pci_slot": slot}}
    stage.update_as_nova(f"ports/{created['id']}", binding)
    port = openstack("port show function")
    assert (port["binding_vif_type"], port["binding_vif_details"]["vlan"]) == ("hw_veb", "50")
    device, who = [port["mac_address"], slot], {"agent_id": "nic-switch-agent", "host": host}
    (details,) = stage.on_the_bus("get_devices_details_list", devices=[device], **who)
    assert (details["port_id"], details["segmentation_id"]) == (port["id"], 50)
    told = stage.on_the_bus("update_device_list", devices_up=[device], devices_down=[], **who)
    assert told["devices_up"] == [device]
    assert openstack("port show function")["status"] == "ACTIVE"

    openstack("port set --disable function")
    # The first told of its binding.
    cast = stage.wait("the cast", lambda: _heard(stage, "port_update")[1:])[-1]["port"]
    assert [cast["mac_address"], cast["binding:profile"]["pci_slot"]] == device
    assert stage.on_the_bus("update_device_down", device=device, **who)["exists"]
    assert openstack("port show function")["status"] == "DOWN"
    assert not stage.has_logged("sriov-agent", " ERROR ")
    openstack("port delete function")
    openstack("network delete direct")


def notifications_reach_the_bus_even_after_an_outage(stage):
    def wait_for(event):
        stage.wait(event, lambda: port in [each["port"]["id"] for each in _heard(stage, event)])

    network = stage.openstack("network create announced")["id"]
    port = stage.openstack(f"port create --network {network} announced")["id"]
    wait_for("port.create.end")
    broker = stage.services.daemons["rabbitmq"]
    broker.kill()
    stage.openstack(f"port delete {port}")
    stage.openstack(f"network delete {network}")
    broker.start()
    stage.services.wait_until_listening("rabbitmq")
    wait_for("port.delete.end")


ALL = (
    a_server_lives_moves_and_leaves_nothing_behind,
    the_stand_in_answers_events_as_nova_does,
    a_guarantee_is_scheduled_by_placement,
    a_routed_network_has_providers_and_aggregates,
    the_sriov_agent_is_served,
    notifications_reach_the_bus_even_after_an_outage,
    # Last, since Nova would place the other checks' servers on its host too.
    a_real_server_boots_and_runs_its_user_data,
)


def _wire(type_, tag=None):
    options = f"--provider-network-type {type_} --provider-physical-network {PHYSNET}"
    return f"{options} --provider-segment {tag}" if tag else options


def _network(stage, name, cidr, options=""):
    network = stage.openstack(f"network create {options} {name}")
    stage.openstack(f"subnet create --network {network['id']} --subnet-range {cidr} {name}")
    return network


def _boot(stage, options, status="ACTIVE"):
    image = stage.services.glance.image_id
    server = stage.openstack(f"server create --flavor small --image {image} {options} guest")
    return stage.wait_for_server(server["id"], status)


def _ports_of(stage, server):
    return [port["ID"] for port in stage.openstack(f"port list --server {server['id']}")]


def _addresses(stage, server):
    networks = stage.nova.get(f"/v2.1/servers/{server['id']}")["addresses"]
    return [each["addr"] for addresses in networks.values() for each in addresses]


def _ports_and_rows(lab):
    tables = ("Logical_Switch_Port", "NAT", "DHCP_Options", "QoS")
    rows = {table: len(northbound.rows(lab, table)) for table in tables}
    return {port["id"] for port in lab.api.get("ports")}, rows


def _wait_for_event(stage, host, name, port_id):
    stage.wait(name, lambda: stage.has_logged("deuteron", f"200 to {name} for port {port_id}"))
    # The fake hypervisor does not wait for it, and its host says so.
    stage.wait(name, lambda: stage.has_logged(f"nova-compute-{host.name}", f"{name}-{port_id}"))


def _metadata(guest):
    fetched = guest.fetch_metadata("/openstack/latest/meta_data.json")
    return fetched.returncode == 0 and json.loads(fetched.stdout)


def _migrating_to(lab, port_id):
    return lab.api.get(f"ports/{port_id}")["binding:profile"].get("migrating_to")


def _has_moved(lab, port_id, host):
    bindings = [(each["host"], each["status"]) for each in lab.api.get(f"ports/{port_id}/bindings")]
    is_up = lab.api.get(f"ports/{port_id}")["status"] == "ACTIVE"
    return is_up and bindings == [(host, "ACTIVE")] and not _migrating_to(lab, port_id)


def _provider(stage, name):
    """Its id, once it has something to give."""

    def stocked():
        listed = stage.placement(f"resource_providers?resources={_EGRESS}:1")
        return next((each["uuid"] for each in listed if each["name"] == name), None)

    return stage.wait(name, stocked)


def _refusal(stage, line):
    try:
        stage.openstack(line)
    except LabError as error:
        return str(error)
    raise AssertionError(f"openstack {line} was not refused")


def _heard(stage, event):
    return [payload for name, payload in stage.on_the_bus("heard") if name == event]
