"""What each kind of rule lets through, and what IPv6 guests are told."""

import socket
import struct

import pytest

from deuteron.lab.processes import wait_for


@pytest.fixture
def network(project):
    return project.network("10.0.0.0/24")


def test_a_remote_group_admits_whoever_is_in_it_now(project, boot, network, settle):
    servers, clients = project.create("security-groups"), project.create("security-groups")
    project.rule(servers, protocol="icmp", remote_group_id=clients["id"])
    client, server = boot(network, 0), boot(network, 1, security_groups=[servers["id"]])
    assert not client.can_ping(server.ip)
    project.update(f"ports/{client.port_id}", security_groups=[clients["id"]])
    wait_for("the new member's ping", lambda: client.can_ping(server.ip))


def test_an_address_group_admits_whatever_is_in_it_now(project, boot, network):
    group, friends = project.create("security-groups"), project.create("address-groups")
    project.rule(group, protocol="icmp", remote_address_group_id=friends["id"])
    client, server = boot(network, 0), boot(network, 1, security_groups=[group["id"]])
    assert not client.can_ping(server.ip)
    for verb, passes in ("add", True), ("remove", False):
        project.call(
            "PUT", f"address-groups/{friends['id']}/{verb}_addresses", {"addresses": [client.ip]}
        )
        wait_for(f"the {verb}", lambda passes=passes: client.can_ping(server.ip) == passes)


def test_a_stateless_group_needs_a_rule_for_the_answers(project, boot, network):
    group = project.create("security-groups", stateful=False)
    client = boot(network, 0, security_groups=[group["id"]])
    server = boot(network, 1, port_security_enabled=False)
    assert not client.can_connect(server, server.ip, 80)
    project.rule(group, protocol="tcp", remote_ip_prefix=server.ip)
    wait_for("the answers to pass", lambda: client.can_connect(server, server.ip, 80))


def test_an_address_pair_lets_that_address_alone_out(project, boot, network):
    guest = boot(network, 0, allowed_address_pairs=[{"ip_address": "10.0.0.200"}])
    target = boot(network, 1, port_security_enabled=False)
    for address in ("10.0.0.200", "10.0.0.201"):
        guest.namespace.run("ip", "addr", "add", f"{address}/24", "dev", "eth0")
    wait_for("the pair to pass", lambda: guest.can_ping(target.ip, "-I", "10.0.0.200"))
    assert not guest.can_ping(target.ip, "-I", "10.0.0.201")


def ask_dhcpv6(guest, message_type):
    """The options of the answer to a solicitation (1) or an information request (11)."""

    def option(code, data):
        return struct.pack("!HH", code, len(data)) + data

    identity = b"\0\3\0\1" + bytes.fromhex(guest.port["mac_address"].replace(":", ""))
    request = bytes([message_type, 1, 2, 3]) + option(1, identity) + option(6, b"\0\x17")
    request += option(3, struct.pack("!III", 1, 0, 0)) if message_type == 1 else b""
    index = int(guest.namespace.run("ip", "-o", "link", "show", "eth0").partition(":")[0])
    with guest.namespace.socket(socket.AF_INET6, socket.SOCK_DGRAM) as client:
        client.bind(("::", 546))
        client.settimeout(0.5)
        try:
            client.sendto(request, ("ff02::1:2", 547, 0, index))
            rest = client.recv(1500)[4:]
        except OSError:
            return None
    options = {}
    while rest:
        code, length = struct.unpack("!HH", rest[:4])
        options[code], rest = rest[4 : 4 + length], rest[4 + length :]
    return options


@pytest.mark.parametrize(("mode", "message_type"), [("stateful", 1), ("stateless", 11)])
def test_dhcpv6_answers_in_both_modes(project, boot, network, mode, message_type):
    modes = dict.fromkeys(("ipv6_address_mode", "ipv6_ra_mode"), f"dhcpv6-{mode}")
    project.subnet(network, "fd00:6::/64", dns_nameservers=["fd00:6::53"], **modes)
    guest = boot(network)
    options = wait_for("an answer", lambda: ask_dhcpv6(guest, message_type))
    assert socket.inet_ntop(socket.AF_INET6, options[23]) == "fd00:6::53"
    leased = socket.inet_ntop(socket.AF_INET6, options[3][16:32]) if 3 in options else None
    assert leased == (guest.port["fixed_ips"][1]["ip_address"] if mode == "stateful" else None)
