import socket
import struct

import pytest

from deuteron.lab.processes import wait_for
from harness import switch
from harness.command import deuteron
from harness.project import Project, refusal
from harness.switch import cabled
from tests.bare_metal.conftest import PARKING_VLAN

pytestmark = pytest.mark.warns(
    "ngs_max_connections is ignored", "Saving config is not supported", "paramiko.* reset by peer"
)

# As Ironic sets them.
_PXE = [
    {"opt_name": "tag:!ipxe,67", "opt_value": "undionly.kpxe"},
    {"opt_name": "tag:ipxe,67", "opt_value": "http://192.0.2.5:8080/boot.ipxe"},
    {"opt_name": "66", "opt_value": "192.0.2.5"},
    {"opt_name": "tag:!ipxe6,59", "opt_value": "tftp://[2001:db8::5]/snponly.efi", "ip_version": 6},
    {"opt_name": "tag:ipxe6,59", "opt_value": "http://[2001:db8::5]/boot.ipxe", "ip_version": 6},
]
_AS_IPXE = ("-x", "0xaf:130101")


def bind(project, network, machine, **values):
    return project.port(network, cabled(machine.link), mac_address=machine.mac, **values)


def wait_for_vlans(lab, machine, own, *tagged):
    wait_for("the switch", lambda: lab.switch.vlans(machine.link) == (own, set(tagged)), 60)


def advertisement(machine, *more_options):
    """The answer to a DHCPv6 solicitation that asks for the boot file."""
    duid = struct.pack("!HH", 3, 1) + bytes.fromhex(machine.mac.replace(":", ""))
    options = (
        (1, duid),
        (3, struct.pack("!III", 1, 0, 0)),
        (6, struct.pack("!H", 59)),
        *more_options,
    )
    packet = b"\x01abc" + b"".join(
        struct.pack("!HH", code, len(data)) + data for code, data in options
    )
    with machine.namespace.socket(socket.AF_INET6, socket.SOCK_DGRAM) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        client.settimeout(1)
        client.bind(("", 546))
        try:
            client.sendto(packet, ("ff02::1:2", 547))
            return client.recv(1500)
        except OSError:
            return b""


def test_a_machine_boots_from_the_network_on_its_vlan(lab, project, vlan, machine):
    provisioning, own = vlan("10.1.0.0/24"), vlan("10.2.0.0/24")
    port = bind(project, provisioning, machine, extra_dhcp_opts=_PXE)
    assert (port["binding:vif_type"], port["status"]) == ("other", "DOWN")
    project.wait_for_status(port, "ACTIVE")
    assert lab.switch.vlans(machine.link) == (provisioning["vlan"], set())
    lease = machine.lease()
    assert (lease["ip"], lease["bootfile"]) == (port["fixed_ips"][0]["ip_address"], "undionly.kpxe")
    assert machine.lease(10, *_AS_IPXE)["bootfile"] == "http://192.0.2.5:8080/boot.ipxe"

    # The older port is left behind, and its deletion must not cut the machine off.
    deployed = bind(project, own, machine)
    project.wait_for_status(deployed, "ACTIVE")
    project.wait_for_status(port, "DOWN")
    assert "another port" in deuteron(lab, "explain", "port", port["id"]).stdout
    project.delete(f"ports/{port['id']}")
    assert machine.lease()["ip"] == deployed["fixed_ips"][0]["ip_address"]
    assert lab.switch.vlans(machine.link) == (own["vlan"], set())

    project.update(f"ports/{deployed['id']}", {"binding:host_id": "", "binding:profile": {}})
    wait_for_vlans(lab, machine, PARKING_VLAN)
    assert machine.lease(1) is None


def test_it_gets_a_boot_file_over_ipv6_where_ovn_has_that_option(lab, project, vlan, machine):
    network = vlan()
    project.subnet(network, "2001:db8:1::/64", ipv6_address_mode="dhcpv6-stateful")
    has_option = "bootfile_name" in lab.central.sbctl("list", "DHCPv6_Options")
    port = bind(project, network, machine, extra_dhcp_opts=_PXE if has_option else [])
    project.wait_for_status(port, "ACTIVE")
    address = socket.inet_pton(socket.AF_INET6, port["fixed_ips"][0]["ip_address"])
    answer = wait_for("an advertisement", lambda: advertisement(machine))
    assert address in answer
    if has_option:
        assert b"snponly.efi" in answer
        assert b"boot.ipxe" in advertisement(machine, (15, b"\x00\x04iPXE"))


@pytest.mark.warns("Cannot configure switch", "networking_generic_switch", "^[^2]")
@pytest.mark.thorough
def test_a_change_waits_for_its_switch_through_a_crash(lab, project, vlan, machine):
    network = vlan("10.1.0.0/24")
    lab.switch.stop()
    try:
        port = bind(project, network, machine)
        wait_for(
            "a reason",
            lambda: f"{machine.link}: " in deuteron(lab, "explain", "port", port["id"]).stdout,
        )
        assert "switch tor has yet" in deuteron(lab, "doctor").stdout
        assert project.status(port) == "DOWN"
        lab.server.kill()
    finally:
        lab.switch.start()
    lab.server.start()
    project.wait_for_status(port, "ACTIVE")
    assert lab.switch.vlans(machine.link) == (network["vlan"], set())
    assert switch.PASSWORD not in lab.server.log.read_text()
    project.delete(f"ports/{port['id']}")
    wait_for_vlans(lab, machine, PARKING_VLAN)


@pytest.mark.thorough
def test_a_trunk_on_a_bond_carries_only_its_subports_own_vlans(lab, project, vlan, machine):
    native, first, second = (vlan(f"10.{n}.0.0/24") for n in range(3))
    parent, one, two = map(project.port, (native, first, second))
    inherit = {"segmentation_type": "inherit"}
    trunk = project.create(
        "trunks", port_id=parent["id"], sub_ports=[{"port_id": one["id"], **inherit}]
    )
    project.update(
        f"ports/{parent['id']}",
        cabled(machine.link, local_group_information={"bond_mode": "802.3ad"}),
    )
    project.wait_for_status(one, "ACTIVE")
    assert lab.switch.vlans(machine.link) == (native["vlan"], {first["vlan"]})

    def change(verb, **entry):
        project.call("PUT", f"trunks/{trunk['id']}/{verb}_subports", {"sub_ports": [entry]})

    foreign = refusal(change, "add", port_id=two["id"], segmentation_type="vlan", segmentation_id=7)
    assert (foreign.status, foreign.type) == (409, "SwitchCannotCarryPort")
    change("add", port_id=two["id"], **inherit)
    change("remove", port_id=one["id"])
    wait_for_vlans(lab, machine, native["vlan"], second["vlan"])
    assert project.status(parent) == "ACTIVE"
    project.delete(f"trunks/{trunk['id']}")
    wait_for_vlans(lab, machine, native["vlan"])


@pytest.mark.thorough
def test_a_drain_moves_the_host_that_answers_it(lab, project, vlan, machine):
    port = bind(project, vlan("10.1.0.0/24"), machine)
    project.wait_for_status(port, "ACTIVE")

    def host():
        chassis = lab.central.sbctl(
            "--bare", "--columns=chassis", "find", "Port_Binding", f"logical_port={port['id']}"
        ).strip()
        return chassis and lab.central.sbctl("get", "Chassis", chassis, "hostname").strip().strip(
            '"'
        )

    first = wait_for("a host", host)
    assert deuteron(lab, "gateways", "drain", first).returncode == 0
    wait_for("another host", lambda: host() not in ("", first))
    assert machine.lease()
    assert deuteron(lab, "gateways", "undrain", first).returncode == 0


@pytest.mark.parametrize(
    "name",
    ["eth1; reboot", "eth1\nreboot", "$(id)", "-- del-br x", "eth1 tag=7", "{x}", 7, "e" * 99],
)
def test_no_text_reaches_the_switchs_command_line(project, vlan, name):
    assert refusal(project.port, vlan(), cabled(name)).status == 400


@pytest.mark.warns("Refusing to bind")
@pytest.mark.parametrize(
    ("cabling", "reason"),
    [
        (cabled("eth1", switch="other"), "no [genericswitch:*] section"),
        (cabled("eth2", switch="strict"), "does not allow its port"),
        (cabled("eth1", switch="strict"), "does not allow VLAN"),
        (cabled(), "no local_link_information"),
    ],
)
def test_a_binding_that_no_switch_can_take_fails_and_says_why(lab, project, vlan, cabling, reason):
    port = project.port(vlan("10.1.0.0/24"), cabling)
    assert port["binding:vif_type"] == "binding_failed"
    assert reason in deuteron(lab, "explain", "port", port["id"]).stdout


def test_a_member_cannot_say_where_a_port_is_cabled(lab, project, vlan):
    with Project(lab, project.id, "member,reader") as member:
        assert refusal(member.port, vlan(), cabled("eth1")).status == 403


@pytest.mark.warns("Cannot configure switch", "networking_generic_switch", "^[^2]")
def test_a_vlan_is_not_given_up_while_a_machine_is_on_it(lab, project, vlan, machine):
    network = vlan("10.1.0.0/24")
    port = bind(project, network, machine)
    project.wait_for_status(port, "ACTIVE")
    trunk = project.create("trunks", port_id=project.port(vlan())["id"])
    subport = {"sub_ports": [{"port_id": port["id"], "segmentation_type": "inherit"}]}
    assert refusal(project.call, "PUT", f"trunks/{trunk['id']}/add_subports", subport).status == 409
    assert (
        refusal(project.act, project.router(), "add_router_interface", port_id=port["id"]).status
        == 409
    )
    lab.switch.stop()
    try:
        project.delete(f"ports/{port['id']}")
        assert refusal(project.delete, f"networks/{network['id']}").type == "SegmentInUse"
    finally:
        lab.switch.start()
    wait_for(
        "the VLAN", lambda: project.request("DELETE", f"networks/{network['id']}").status == 204
    )
    assert lab.switch.vlans(machine.link) == (PARKING_VLAN, set())


@pytest.mark.warns("Refusing to bind")
def test_a_members_update_does_not_take_another_ports_link(lab, project, vlan, machine):
    stale, subport = project.port(vlan("10.1.0.0/24")), project.port(vlan())
    wrong = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 7}
    trunk = project.create("trunks", port_id=stale["id"], sub_ports=[wrong])
    path = f"ports/{stale['id']}"
    assert project.update(path, cabled(machine.link))["binding:vif_type"] == "binding_failed"
    current = bind(project, network := vlan("10.2.0.0/24"), machine)
    project.delete(f"trunks/{trunk['id']}")
    project.update(path, name="again")
    project.wait_for_status(current, "ACTIVE")
    assert "another port" in deuteron(lab, "explain", "port", stale["id"]).stdout
    assert lab.switch.vlans(machine.link) == (network["vlan"], set())
