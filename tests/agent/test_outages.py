import uuid

import pytest

from deuteron.lab.processes import wait_for
from tests.agent.support import ask, metric, name_of, namespace, objects

SB_IS_AWAY = "No OVN_Southbound"


def agents(project, host, **query):
    found = project.get("agents", host=host.name, **query)
    return {agent["agent_type"]: agent["id"] for agent in found if agent["alive"]}


@pytest.mark.warns(SB_IS_AWAY)
def test_plugged_guests_are_served_while_sb_is_away(lab, project, boot, host):
    """LP#2031184"""
    network = project.network("10.0.0.0/24")
    staying, leaving = boot(network, host, "staying"), boot(network, host)
    name_of(staying)
    built = objects(host, network)
    host.restart_agent()
    assert name_of(staying) == "staying"

    def serves_until(what, condition):
        def check():
            assert ask(staying) == (200, b"staying")
            return condition()

        wait_for(what, check)

    lab.central.sb.kill()
    try:
        serves_until("the outage", lambda: metric(host, "southbound_connected") == 0)
        assert metric(host, "guest_ports") == 2
        # As if its port were detached, and attached to another instance on this host.
        query = f"external_ids:iface-id={leaving.port['id']}"
        device = host.vsctl("--bare", "--columns=_uuid", "find", "Interface", query).strip()
        for instance, served in (staying.port["device_id"], 1), (leaving.port["device_id"], 2):
            host.vsctl("set", "Interface", device, f"external_ids:vm-uuid={instance}")
            serves_until("the move", lambda served=served: metric(host, "guest_ports") == served)
        leaving.unplug()
        serves_until("the unplugging", lambda: metric(host, "guest_ports") == 1)
    finally:
        lab.central.sb.start()
    serves_until("the return", lambda: metric(host, "southbound_connected") == 1)
    lab.central.nbctl("--wait=hv", "sync")
    assert ask(staying) == (200, b"staying")
    assert objects(host, network) == built


@pytest.mark.warns(SB_IS_AWAY)
def test_an_agent_that_starts_without_sb_removes_nothing(lab, project, boot, host):
    network = project.network("10.0.0.0/24")
    guest = boot(network, host)
    name_of(guest)
    built = objects(host, network)
    host.agent.kill()
    lab.central.sb.kill()
    try:
        start = len(host.agent.log.read_text())
        host.agent.start()
        wait_for("the switch", lambda: "Open_vSwitch" in host.agent.log.read_text()[start:])
        assert metric(host, "southbound_connected") == 0
    finally:
        lab.central.sb.start()
    assert name_of(guest) == "vm"
    assert objects(host, network) == built


def test_the_agent_is_back_with_its_id_after_its_rows_are_deleted(lab, project, boot, host):
    """LP#1997982"""
    network = project.network("10.0.0.0/24")
    guest = boot(network, host)
    name_of(guest)
    expected = {
        "OVN Controller agent": host.chassis,
        "OVN Metadata agent": str(uuid.uuid5(uuid.UUID(host.chassis), "metadata_agent")),
    }
    wait_for("the agents", lambda: agents(project, host) == expected)
    built = objects(host, network)
    host.controller.kill()
    try:
        lab.central.sbctl("chassis-del", host.chassis)
        wait_for("the deletion", lambda: not agents(project, host))
        # The switch still has its flows.
        assert ask(guest) == (200, b"vm")
    finally:
        host.controller.start()
    wait_for("the agents", lambda: agents(project, host) == expected, timeout=10)
    assert name_of(guest) == "vm"
    assert objects(host, network) == built
    assert namespace(network) in host.agent_namespaces()


def test_pings_are_answered_under_the_id_of_the_agent_whose_files_it_has(lab, project):
    host = lab.hosts[1]
    expected = {
        "OVN Controller agent": host.chassis,
        "OVN Neutron agent": str(uuid.uuid5(uuid.UUID(host.chassis), "ovn_agent")),
    }
    wait_for("the agents", lambda: agents(project, host) == expected)
    notes = "get", "Chassis_Private", host.chassis
    assert "ovn-metadata" not in lab.central.sbctl(*notes, "external_ids")
    lab.central.nbctl("--wait=sb", "sync")
    ping = int(lab.central.sbctl("get", "SB_Global", ".", "nb_cfg"))
    key = 'external_ids:"neutron:ovn-neutron-agent-sb-cfg"'
    wait_for("the answer", lambda: int(lab.central.sbctl(*notes, key).strip('"')) >= ping)
