import http.client
import os
import signal
import uuid

import pytest

from deuteron.core import outbox
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.placement import AllocationChange
from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.fleet import api_workers, in_sql
from harness.northbound import transact
from harness.placement import Peers
from harness.project import Project, refusal

EGRESS, INGRESS = "NET_BW_EGR_KILOBIT_PER_SEC", "NET_BW_IGR_KILOBIT_PER_SEC"


def set_options(lab, host, *options, physnet="left"):
    config = {"ovn-cms-options": ",".join(options), "ovn-bridge-mappings": f"{physnet}:br-left"}
    row, where = {"other_config": ["map", list(config.items())]}, [["name", "==", host.name]]
    update = {"op": "update", "table": "Chassis", "where": where, "row": row}
    transact(lab.ovn, lab.central.sb.remote, "OVN_Southbound", update)


def device(lab, host, name="br-left"):
    return lab.peers.named(f"{host.host}:OVN Controller agent:{name}")


def wait_for_totals(lab, host, expected, name="br-left"):
    def totals():
        stock = device(lab, host, name).get("inventories", {})
        return {resource: each["total"] for resource, each in stock.items()}

    wait_for(f"totals of {expected}", lambda: totals() == expected)


@pytest.fixture
def host(lab):
    host = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=["left"])
    host.provider = lab.peers.add_provider(host.host)
    yield host
    host.remove()


def test_a_provider_that_another_worker_has_just_made_is_no_conflict(lab, host):
    lab.peers.races = 1
    set_options(lab, host, "resource_provider_bandwidths=br-left:1000:1000")
    wait_for_totals(lab, host, {EGRESS: 1000, INGRESS: 1000})


def test_providers_follow_a_hosts_options(lab, host):
    lab.peers.races = 3
    set_options(
        lab,
        host,
        "resource_provider_bandwidths=br-left:1000:2000;rp_tunnelled:500:",
        "resource_provider_inventory_defaults=allocation_ratio:1.5;min_unit:10",
        f"resource_provider_hypervisors=br-left:{host.host};rp_tunnelled:{host.host}",
    )
    wait_for_totals(lab, host, {EGRESS: 1000, INGRESS: 2000})
    wait_for_totals(lab, host, {EGRESS: 500}, "rp_tunnelled")
    bridge, neutrons = device(lab, host), uuid.UUID("5533233b-800c-11eb-b1f4-000056b2f5b8")
    assert bridge["uuid"] == str(uuid.uuid5(neutrons, f"{host.host}:br-left"))
    assert lab.peers.providers[bridge["parent"]]["parent"] == host.provider
    assert bridge["inventories"][EGRESS].items() >= {("allocation_ratio", 1.5), ("min_unit", 10)}
    assert {"CUSTOM_PHYSNET_LEFT", "CUSTOM_VNIC_TYPE_NORMAL"} < set(bridge["traits"])
    assert "CUSTOM_NETWORK_TUNNEL_PROVIDER" in device(lab, host, "rp_tunnelled")["traits"]

    lab.peers.traits.add("CUSTOM_FAST")
    bridge["traits"].append("CUSTOM_FAST")
    set_options(lab, host, "resource_provider_bandwidths=br-left:3000:", physnet="right")
    wait_for_totals(lab, host, {EGRESS: 3000})
    others = [name for name in bridge["traits"] if "VNIC" not in name]
    assert others == ["CUSTOM_FAST", "CUSTOM_PHYSNET_RIGHT"]
    wait_for("the tunnel's provider to go", lambda: not device(lab, host, "rp_tunnelled"))
    set_options(lab, host)
    wait_for("the agent's provider to go", lambda: bridge["parent"] not in lab.peers.providers)


@pytest.mark.warns("Reports to Placement wait")
def test_after_an_outage_everything_is_looked_at_again(lab, host):
    other = FakeChassis(lab.ovn, lab.central.sb.remote)
    lab.peers.add_provider(other.host)
    for each in (host, other):
        set_options(lab, each, "resource_provider_bandwidths=br-left:1000:")
        wait_for_totals(lab, each, {EGRESS: 1000})
    lab.peers.outage, refused = 503, lab.peers.refused
    del lab.peers.providers[device(lab, other)["uuid"]]
    set_options(lab, host, "resource_provider_bandwidths=br-left:2000:")
    wait_for("a try", lambda: lab.peers.refused > refused)
    lab.peers.outage = None
    wait_for_totals(lab, host, {EGRESS: 2000})
    wait_for_totals(lab, other, {EGRESS: 1000})

    # A host that is merely switched off keeps its providers.
    other.remove()
    set_options(lab, host, "resource_provider_bandwidths=br-left:3000:")
    wait_for_totals(lab, host, {EGRESS: 3000})
    assert device(lab, other)


@pytest.mark.warns("are wrong", "Provider .* waits")
def test_a_host_that_cannot_be_reported_holds_up_no_other(lab, host):
    def has_logged(text):
        wait_for(text, lambda: text in lab.server.log.read_text())

    early = FakeChassis(lab.ovn, lab.central.sb.remote)
    for option, complaint in (
        ("bandwidths=br-left:fast:", "'fast' is no number of kbit/s"),
        ("bandwidths=br-left:1", "'br-left:1' does not fit resource_provider_bandwidths"),
        ("bandwidths=br-none:1:1", "br-none has a bandwidth, but is on no physical network"),
        ("inventory_defaults=size:1", "'size' is not one of allocation_ratio"),
        ("inventory_defaults=allocation_ratio:nan", "allocation_ratio cannot be nan"),
        ("bandwidths=br-left:7:", f"Nova has not reported a hypervisor {early.host}"),
    ):
        set_options(lab, early, f"resource_provider_{option}")
        has_logged(complaint)
    set_options(lab, host, "resource_provider_bandwidths=br-left:1000:")
    wait_for_totals(lab, host, {EGRESS: 1000})
    lab.peers.add_provider(early.host)
    wait_for_totals(lab, early, {EGRESS: 7})
    early.remove()


def policy(project, **minimums):
    created = project.create("qos/policies")
    for direction, kbps in minimums.items():
        path = f"qos/policies/{created['id']}/minimum_bandwidth_rules"
        project.create(path, direction=direction, min_kbps=kbps)
    return created["id"]


class Scheduled:
    """A port with 100 kbit/s out, as Nova leaves it."""

    def __init__(self, lab, project, host, holder):
        set_options(lab, host, "resource_provider_bandwidths=br-left:1000:1000")
        wait_for_totals(lab, host, {EGRESS: 1000, INGRESS: 1000})
        self._lab, self._project, self.provider = lab, project, device(lab, host)["uuid"]
        first = {holder: {"qos_policy_id": policy(project, egress=100)}}
        network = project.network("10.0.0.0/24", **first.get("network", {}))
        port = project.bound_port(network, host.host, **first.get("port", {}))
        self.server, self.port = port["device_id"], f"ports/{port['id']}"
        self._holder = self.port if holder == "port" else f"networks/{network['id']}"
        (group,) = port["resource_request"]["same_subtree"]
        project.update(self.port, {"binding:profile": {"allocation": {group: self.provider}}})
        held = {host.provider: {"VCPU": 1}, self.provider: {EGRESS: 100}}
        lab.peers.allocate(self.server, {id_: {"resources": each} for id_, each in held.items()})

    def give(self, policy_id, **more):
        self._project.update(self._holder, qos_policy_id=policy_id, **more)

    def held(self):
        allocations = self._lab.peers.consumers[self.server]["allocations"]
        return [each["resources"] for each in allocations.values()]


@pytest.mark.parametrize("holder", ["port", "network"])
def test_what_a_server_holds_follows_its_ports_policy(lab, project, host, holder):
    scheduled = Scheduled(lab, project, host, holder)
    host.claim(scheduled.port.removeprefix("ports/"))
    wait_for("the port", lambda: project.get(scheduled.port)["status"] == "ACTIVE")
    up_since, lab.peers.races = project.get(scheduled.port)["revision_number"], 2
    scheduled.give(policy(project, egress=300, ingress=50))
    assert scheduled.held() == [{"VCPU": 1}, {EGRESS: 300, INGRESS: 50}]
    port = project.get(scheduled.port)
    (group,) = port["resource_request"]["same_subtree"]
    assert port["binding:profile"]["allocation"] == {group: scheduled.provider}
    assert (port["status"], port["revision_number"]) == ("ACTIVE", up_since + 1)

    error = refusal(scheduled.give, policy(project, egress=1001))
    assert (error.status, error.type) == (409, "QosPlacementAllocationUpdateConflict")
    assert project.get(scheduled.port) == port

    scheduled.give(None)
    assert scheduled.held() == [{"VCPU": 1}]
    assert project.get(scheduled.port)["binding:profile"]["allocation"] == {}


@pytest.mark.warns("Cannot change the allocation", "Cannot tell Nova", "Reports to Placement wait")
def test_a_change_that_fails_leaves_every_allocation_as_it_was(lab, project, host):
    scheduled = Scheduled(lab, project, host, "network")
    port = project.get(scheduled.port)
    second = project.bound_port({"id": port["network_id"]}, host.host)
    tight = lab.peers.add_provider(f"tight-{host.host}")
    lab.peers.providers[tight]["inventories"] = {EGRESS: {"total": 100}}
    # Ports are taken in the order of their ids, and the last one is to fail.
    pairs = zip(
        sorted([port, second], key=lambda p: p["id"]), (scheduled.provider, tight), strict=True
    )
    for each, provider in pairs:
        (group,) = each["resource_request"]["same_subtree"]
        profile = {"allocation": {group: provider}}
        project.update(f"ports/{each['id']}", {"binding:profile": profile})
        lab.peers.allocate(each["device_id"], {provider: {"resources": {EGRESS: 100}}})
    larger = policy(project, egress=500)
    assert refusal(scheduled.give, larger).status == 409
    lab.peers.outage = 503
    error = refusal(scheduled.give, larger)
    lab.peers.outage = None
    assert (error.status, error.message) == (503, "Placement is unavailable.")
    consumers = [lab.peers.consumers[each["device_id"]] for each in (port, second)]
    held = [each["resources"] for c in consumers for each in c["allocations"].values()]
    assert held == [{EGRESS: 100}] * 2
    assert sorted(each["consumer_generation"] for each in consumers) == [1, 3]


def wait_for_recovery(lab):
    def unsettled(tx):
        return tx.select(OutboxMessage.recipient, ["placement"])

    wait_for("the recovery", lambda: not in_sql(lab, unsettled))


@pytest.mark.warns("Cannot change the allocation")
def test_an_allocation_whose_answer_is_lost_is_changed_back(lab, project, host):
    scheduled = Scheduled(lab, project, host, "port")
    lab.peers.after_allocating = lambda: (504, {})
    assert refusal(scheduled.give, policy(project, egress=300, ingress=50)).status == 503
    wait_for_recovery(lab)
    assert scheduled.held() == [{"VCPU": 1}, {EGRESS: 100}]


@pytest.mark.warns("Worker")
def test_an_allocation_is_changed_back_when_the_worker_dies_before_its_commit(own_lab):
    with Peers() as own_lab.peers:
        plugins = {"service_plugins": "ovn-router,qos,placement", "send_events_interval": 0.05}
        own_lab.start_server({"DEFAULT": plugins, "placement": own_lab.peers.section})
        host = FakeChassis(own_lab.ovn, own_lab.central.sb.remote, physnets=["left"])
        host.provider = own_lab.peers.add_provider(host.host)
        with Project(own_lab) as project:
            scheduled, larger = (
                Scheduled(own_lab, project, host, "port"),
                policy(project, egress=300),
            )
            (worker,) = api_workers(own_lab.server)
            own_lab.peers.after_allocating = lambda: os.kill(worker, signal.SIGKILL)
            with pytest.raises((OSError, http.client.HTTPException)):
                scheduled.give(larger)
            assert scheduled.held() == [{"VCPU": 1}, {EGRESS: 300}]
            wait_for_recovery(own_lab)
            assert scheduled.held() == [{"VCPU": 1}, {EGRESS: 100}]
        own_lab.server.kill()


@pytest.mark.warns("beyond its ports' needs")
@pytest.mark.parametrize(("before", "after"), [(100, 100), (300, 100), (370, 100), (150, 150)])
def test_a_recovery_takes_back_only_what_failed_requests_explain(lab, project, host, before, after):
    scheduled = Scheduled(lab, project, host, "network")
    held = lab.peers.consumers[scheduled.server]["allocations"]
    held[scheduled.provider]["resources"][EGRESS] = before

    def fail(tx):
        for amount in 200, 70:
            shift = AllocationChange(scheduled.server, scheduled.provider, {EGRESS: amount})
            outbox.post(tx, "placement", shift.server_id, shift._asdict())

    in_sql(lab, fail, writes=True)
    wait_for_recovery(lab)
    assert scheduled.held() == [{"VCPU": 1}, {EGRESS: after}]


def test_a_routed_segment_has_its_addresses_and_its_hosts(lab, project, host):
    gateway = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=["left"])
    wire = {"provider:network_type": "vlan", "provider:physical_network": "left"}
    network = project.network(**wire)
    (segment,) = (each["id"] for each in project.get("segments", network_id=network["id"]))
    name = f"Neutron segment id {segment}"

    def wait_for_addresses(total, reserved):
        def shown():
            stock = lab.peers.named(name).get("inventories", {}).get("IPV4_ADDRESS", {})
            return stock.get("total"), stock.get("reserved")

        wait_for(f"{reserved} of {total} addresses", lambda: shown() == (total, reserved))

    project.subnet(network, "10.0.0.0/24", segment_id=segment)
    wait_for_addresses(254, 2)
    (aggregate,) = (each for each in lab.peers.aggregates.values() if each["name"] == name)
    assert lab.peers.providers[segment]["aggregates"] == [aggregate["uuid"]]
    assert aggregate["hosts"] == [host.host]

    ports = [
        project.bound_port(network, host.host),
        project.port(network, {"binding:host_id": host.host}),
    ]
    project.subnet(network, "10.0.1.0/28", segment_id=segment, enable_dhcp=False)
    wait_for_addresses(268, 4)
    for port in ports:
        project.delete(f"ports/{port['id']}")
    set_options(lab, host, physnet="right")
    wait_for("the host to leave", lambda: aggregate["hosts"] == [])
    set_options(lab, host)
    wait_for("the host to return", lambda: aggregate["hosts"] == [host.host])

    project.delete(f"networks/{network['id']}")
    wait_for("the provider to go", lambda: segment not in lab.peers.providers)
    assert aggregate["id"] not in lab.peers.aggregates
    gateway.remove()
