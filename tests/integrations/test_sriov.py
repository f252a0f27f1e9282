"""The messages are those of Neutron's agent; `scripts/conformance openstack` runs the agent."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

import pytest

from deuteron.features.sriov.tables import NicAgent
from deuteron.lab.processes import wait_for
from harness.command import deuteron
from harness.fleet import in_sql
from harness.northbound import switch_port
from harness.project import refusal

SLOT = "0000:03:10.1"


def report(lab, host, agent_type="NIC Switch agent", at=None, **configurations):
    state = {
        "agent_type": agent_type,
        "host": host,
        "configurations": {"device_mappings": {"left": ["ens1"]}, **configurations},
    }
    time = at or datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")
    arguments = {"agent_state": {"agent_state": state}, "time": time}
    return lab.bus.ask("q-reports-plugin", "report_state", "1.4", **arguments)


def ask(lab, method, host, **arguments):
    return lab.bus.ask("q-plugin", method, "1.9", agent_id="nic", host=host, **arguments)


@pytest.fixture
def host(lab):
    wait_for("the bus", lambda: "Answering agents" in lab.server.log.read_text())
    host = f"nic-{uuid.uuid4().hex[:8]}"
    assert report(lab, host) == "new"
    return host


def vlan(project, physnet="left"):
    wire = {"provider:network_type": "vlan", "provider:physical_network": physnet}
    return project.network("10.0.0.0/24", **wire)


def function(project, network, host, vnic_type="direct", **values):
    binding = {"binding:vnic_type": vnic_type, "binding:profile": {"pci_slot": SLOT}}
    return project.bound_port(network, host, **binding, **values)


@pytest.mark.warns("the SR-IOV agent of host .* is dead")
def test_an_agent_is_listed_while_it_reports(lab, project, host):
    (agent,) = project.get("agents", host=host)
    assert (agent["binary"], agent["alive"]) == ("neutron-sriov-nic-agent", True)
    path = f"agents/{agent['id']}"
    project.update(path, description="rack 4")
    assert report(lab, host) == "alive"
    assert project.get(path)["description"] == "rack 4"

    with closing(sqlite3.connect(lab.database, timeout=20)) as database, database:
        database.execute("UPDATE nic_agents SET heard_at = 0 WHERE host = ?", [host])
    assert report(lab, host, at="2020-01-01T00:00:00.000000") is None
    assert not project.get(path)["alive"]
    assert host in deuteron(lab, "doctor").stdout
    assert function(project, vlan(project), host)["binding:vif_type"] == "binding_failed"
    assert report(lab, host) == "revived"
    project.delete(path)
    assert project.get("agents", host=host) == []


def test_a_silent_agents_time_runs_from_when_the_clock_stepped_back(lab, host):
    def heard_at(tx):
        return tx.select(NicAgent.host, [host])[0].heard_at

    ahead = NicAgent.table.update().where(NicAgent.host == host)
    in_sql(lab, lambda tx: tx.run(ahead, heard_at=tx.now + 3600), writes=True)
    wait_for("the present", lambda: in_sql(lab, lambda tx: heard_at(tx) <= tx.now))


def test_a_virtual_function_is_up_when_its_agent_says_so(lab, project, host):
    port = function(project, network := vlan(project), host)
    tag, device = network["provider:segmentation_id"], [port["mac_address"], SLOT]
    assert (port["binding:vif_type"], port["binding:vif_details"]["vlan"]) == ("hw_veb", str(tag))
    assert switch_port(lab, port["id"])["type"] == "external"
    strangers = [["fa:16:3e:00:00:00", SLOT], [port["mac_address"], "0000:00:00.0"]]
    details, *unknown = ask(lab, "get_devices_details_list", host, devices=[device, *strangers])
    assert unknown == [{"device": mac} for mac, _ in strangers]
    expected = {"port_id": port["id"], "segmentation_id": tag, "profile": {"pci_slot": SLOT}}
    assert {name: details[name] for name in expected} == expected
    assert ask(lab, "get_device_details", "other", device=port["id"])["no_active_binding"]

    ask(lab, "update_device_up", "other", device=device)
    assert project.status(port) == "DOWN"
    told = ask(lab, "update_device_list", host, devices_up=[device, 7], devices_down=[])
    assert (told["devices_up"], told["failed_devices_up"]) == ([device], [7])
    assert project.status(port) == "ACTIVE"

    project.update(f"ports/{port['id']}", admin_state_up=False)
    cast = lab.bus.wait_for("port_update", lambda each: each["payload"]["id"] == port["id"])
    assert cast["payload"]["binding:profile"] == {"pci_slot": SLOT}
    assert ask(lab, "update_device_down", host, device=device)["exists"]
    assert project.status(port) == "DOWN"
    project.delete(f"ports/{port['id']}")
    assert not ask(lab, "update_device_down", host, device=device)["exists"]


def test_an_accelerator_is_explained_by_its_agent_alone(lab, project, host):
    port = function(project, vlan(project), host, "accelerator-direct")

    def explained(cause):
        found = project.get(f"explanations/port/{port['id']}")
        return found["cause"] == cause and {e["name"]: e for e in found["chains"][0]["links"]}

    links = wait_for("the block", lambda: explained("blocked"))
    assert f"agent for accelerator-direct ports runs on {host}" in links["status"]["advice"]
    ask(lab, "update_device_up", host, device=port["id"])
    links = wait_for("a whole chain", lambda: explained(None))
    states = [links[name]["state"] for name in ("binding", "claim", "status", "DHCP", "metadata")]
    assert states == ["ok", "skipped", "ok", "skipped", "skipped"]


def test_a_whole_card_needs_no_agent(project):
    port = function(project, vlan(project), "bare", "direct-physical")
    assert (port["binding:vif_type"], port["status"]) == ("hostdev_physical", "ACTIVE")
    assert project.update(f"ports/{port['id']}", {"binding:host_id": None})["status"] == "DOWN"


@pytest.mark.warns("Refusing to bind")
def test_a_refused_binding_says_why(lab, project, host):
    for network, where, reason in (
        (project.network(), host, "SR-IOV needs a flat or VLAN segment"),
        (vlan(project), "bare", "host bare has no SR-IOV agent"),
        (vlan(project, "right"), host, "has no SR-IOV card on physical network right"),
    ):
        assert function(project, network, where)["binding:vif_type"] == "binding_failed"
        assert reason in lab.server.log.read_text()


def test_a_cards_bandwidth_reaches_placement_and_can_be_asked_for(lab, project, host):
    lab.peers.add_provider(host)
    report(lab, host, resource_provider_bandwidths={"ens1": {"egress": 4000, "ingress": None}})
    name = f"{host}:NIC Switch agent:ens1"
    stock = wait_for("the card", lambda: lab.peers.named(name).get("inventories"))
    policy = project.create("qos/policies")["id"]
    project.create(f"qos/policies/{policy}/minimum_bandwidth_rules", min_kbps=10)
    port = function(project, vlan(project), host, qos_policy_id=policy)
    (group,) = port["resource_request"]["request_groups"]
    assert group["resources"].keys() == stock.keys()
    assert set(group["required"]) < set(lab.peers.named(name)["traits"])
    limit = refusal(project.create, f"qos/policies/{policy}/bandwidth_limit_rules", max_kbps=99)
    assert limit.type == "QosRuleNotSupported"


@pytest.mark.warns("The DHCP agent on .* is not served")
def test_other_agents_and_malformed_reports_are_not_listed(lab, project, host):
    before = project.get("agents", binary="neutron-sriov-nic-agent", fields="id")
    assert report(lab, "dhcp", "DHCP agent") is None
    assert "host name" in refusal(report, lab, "").message
    assert "device_mappings" in refusal(report, lab, "odd", device_mappings=7).message
    assert project.get("agents", binary="neutron-sriov-nic-agent", fields="id") == before
    versions = {"agent_type": "NIC Switch agent", "agent_host": host, "version_map": {}}
    topic = "q-server-resource-versions"
    assert lab.bus.ask(topic, "report_agent_resource_versions", "1.0", **versions) is None
