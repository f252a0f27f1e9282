"""The requests that both Neutron and Deuteron are given."""

from harness.parity import tenancy
from harness.parity.builders import MISSING, at, geneve_network, provider, subnet

SERVER = "11111111-1111-4111-8111-111111111111"

# What both must be configured with.
CONFIG = {
    "DEFAULT": {
        "dns_domain": "openstackgate.local.",
        "service_plugins": "ovn-router,network_segment_range",
    },
    "quotas": {
        "quota_router": 100,
        "quota_floatingip": 500,
        "quota_security_group": 150,
        "quota_security_group_rule": 1000,
    },
    "ml2": {
        "extension_drivers": "port_security",
        "type_drivers": "local,flat,vlan,geneve",
        "project_network_types": "geneve",
    },
    "ml2_type_geneve": {"vni_ranges": "1001:4000"},
    "ml2_type_vlan": {"network_vlan_ranges": "foo:1:10,public"},
    "ovn": {"ovn_metadata_enabled": True, "dns_servers": "192.0.2.53,2001:db8::53"},
}


def play(t):
    for part in (
        _discovery,
        _bodies,
        _networks,
        _subnets,
        _ports,
        _groups,
        _binding,
        _extras,
        _lists,
    ):
        part(t)
    tenancy.play(t)


def _discovery(t):
    t.request("GET", "/")
    t.request("GET", "nothing")
    t.request("PATCH", "networks")
    for path in ("networks", "subnets", "ports", "security-groups", "security-group-rules"):
        t.request("GET", f"{path}/{MISSING}")
        t.request("DELETE", f"{path}/{MISSING}")


def _bodies(t):
    for raw in (
        b"",
        b"{",
        b"[]",
        b'{"network":[]}',
        b'{"x":1}',
        b'{"networks":[]}',
        b'{"networks":3}',
    ):
        t.request("POST", "networks", raw)
    for values in (
        {"colour": "red"},
        {"id": MISSING},
        {"status": "DOWN"},
        {"name": "x" * 256},
        {"name": " padded"},
        {"name": 5},
        {"name": None},
        {"description": None},
        {"admin_state_up": "perhaps"},
        {"mtu": "wide"},
        {"mtu": -1},
        {"mtu": 1443},
        {"project_id": "a", "tenant_id": "b"},
    ):
        t.create("networks", values)
    t.create("subnets", network_id=MISSING)
    t.create("subnets", network_id=MISSING, ip_version=5, cidr="10.0.0.0/24")
    t.create("subnets", network_id=MISSING, ip_version=4, cidr="10.0.0.0/24")
    t.create("ports", name="nowhere")
    t.create("ports", network_id="seven")
    t.create("ports", network_id=MISSING)


def _networks(t):
    first = t.create("networks", name="first", chosen=lambda n: [n["provider:segmentation_id"]])
    t.label(t.request("GET", "security-groups")[0]["id"], "default group")
    t.show("networks", first)
    t.rows("a first network")
    t.update("networks", first, name="renamed", mtu=1400, description="d", admin_state_up="false")
    t.update("networks", first, name="renamed")
    t.update("networks", first, status="DOWN")
    t.update("networks", first, port_security_enabled=False)
    for revision in (1, 3):
        headers = {"If-Match": f"revision_number={revision}"}
        t.request("PUT", f"networks/{first['id']}", {"network": {"name": "late"}}, headers)
    flat = t.create("networks", {**provider("flat", "public"), "router:external": True})
    vlan = t.create("networks", provider("vlan", "foo", 7), shared=True, mtu=1300)
    several = t.create(
        "networks", segments=[provider("vlan", "foo", 8), provider("geneve", tag=5001)]
    )
    local = t.create("networks", provider("local"))
    t.rows("provider networks")
    for wire in (
        ("flat", "public"),
        ("flat",),
        ("flat", "other", 4),
        ("vlan", "foo", 7),
        ("vlan", "bar", 7),
        ("vlan", "foo", 4095),
        ("vlan", None, 7),
        ("geneve", None, 5001),
        ("geneve", "foo"),
        ("local", "foo"),
        ("vxlan",),
        (None, "foo"),
    ):
        t.create("networks", provider(*wire))
    t.create("networks", provider("local"), segments=[provider("local")])
    t.update("networks", vlan, shared=False)
    t.update("networks", vlan, provider(tag=9))
    t.update("networks", first, provider(tag=9))
    t.update("networks", several, provider(tag=10))
    t.update("networks", flat, {"router:external": False}, name="once external")
    t.rows("changed networks")
    for network in (first, flat, vlan, several, local):
        t.delete("networks", network)
    t.rows("no networks")


def _subnets(t):
    network = geneve_network(t, 5002)
    plain = subnet(t, network, "10.0.0.0/24")
    rich = subnet(
        t,
        network,
        "10.1.0.9/24",
        name="rich",
        gateway_ip="10.1.0.100",
        allocation_pools=[{"start": "10.1.0.10", "end": "10.1.0.20"}],
        dns_nameservers=["10.1.0.53", "10.1.0.52"],
        host_routes=[{"destination": "10.9.0.0/16", "nexthop": "10.1.0.9"}],
    )
    subnet(t, network, "10.2.0.0/24", gateway_ip=None, dns_nameservers=["0.0.0.0"])
    subnet(t, network, "10.3.0.0/24", gateway_ip="10.3.0.77", enable_dhcp=False)
    quiet = subnet(t, network, "10.4.0.0/24", enable_dhcp=False)
    subnet(t, network, "10.5.0.0/31", enable_dhcp=False, gateway_ip=None)
    plain6 = subnet(t, network, "FD00:0:0:1::/64")
    stateful = subnet(t, network, "fd00:0:0:2::/64", ipv6_address_mode="dhcpv6-stateful")
    t.show("networks", network)
    t.request("GET", f"ports?network_id={network['id']}")
    t.rows("subnets")
    pool = lambda *spans: [{"start": f"10.8.0.{a}", "end": f"10.8.0.{b}"} for a, b in spans]  # noqa: E731
    for cidr, values in (
        ("10.0.0.128/25", {}),
        ("10.8.0.0/31", {}),
        ("0.0.0.0/0", {"enable_dhcp": False}),
        ("224.0.0.0/24", {}),
        ("127.0.0.0/24", {}),
        ("ten", {}),
        ("10.8.0.0/24", {"ip_version": 6}),
        ("10.8.0.0/24", {"gateway_ip": "10.8.0.255"}),
        ("10.8.0.0/24", {"gateway_ip": "fd00::1"}),
        ("10.8.0.0/24", {"gateway_ip": "gate"}),
        ("10.8.0.0/24", {"allocation_pools": pool((1, 9))}),
        ("10.8.0.0/24", {"allocation_pools": pool((2, 255))}),
        ("10.8.0.0/24", {"allocation_pools": pool((9, 2))}),
        ("10.8.0.0/24", {"allocation_pools": pool((2, 9), (9, 12))}),
        ("10.8.0.0/24", {"allocation_pools": "all"}),
        ("10.8.0.0/24", {"dns_nameservers": [f"10.8.0.{n}" for n in range(1, 7)]}),
        ("10.8.0.0/24", {"dns_nameservers": ["10.8.0.1", "10.8.0.1"]}),
        ("10.8.0.0/24", {"dns_nameservers": ["dns"]}),
        ("10.8.0.0/24", {"host_routes": [{"destination": "10.9.0.1/16", "nexthop": "10.8.0.9"}]}),
        ("10.8.0.0/24", {"ipv6_ra_mode": "slaac"}),
        ("fd00:8::/80", {"ipv6_address_mode": "slaac"}),
        ("fd00:8::/64", {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "dhcpv6-stateful"}),
        ("fd00:8::/64", {"ipv6_address_mode": "slaac", "enable_dhcp": False}),
    ):
        subnet(t, network, cidr, **values)
    t.create("subnets", network_id=network["id"], ip_version=4)
    t.update("subnets", plain, cidr="10.7.0.0/24")
    t.update("subnets", plain, gateway_ip="10.0.0.50")
    t.update("subnets", plain, name="plain", dns_nameservers=["10.0.0.53"], gateway_ip=None)
    t.update("subnets", rich, enable_dhcp=False)
    t.update("subnets", quiet, enable_dhcp=True)
    t.update("subnets", plain6, name="plain", dns_nameservers=["fd00::53"])
    t.update("subnets", stateful, name="stateful")
    t.update("networks", network, mtu=1200)
    t.update("networks", network, mtu=1300)
    t.rows("changed subnets")
    t.delete("subnets", plain)
    t.show("networks", network)
    t.delete("networks", network)
    t.rows("no subnets")


def _ports(t):
    network, bare = geneve_network(t, 5003), geneve_network(t, 5004, port_security_enabled=False)
    v4, _ = subnet(t, network, "10.0.0.0/24"), subnet(t, network, "fd00::/64")
    here = {"network_id": network["id"]}
    addresses = lambda port: [entry["ip_address"] for entry in port["fixed_ips"]]  # noqa: E731
    automatic = t.create("ports", here, chosen=addresses)
    t.rows("a port with chosen addresses")
    t.delete("ports", automatic)
    named = t.create(
        "ports", here, name="named", mac_address="02-00-00-00-00-0A", fixed_ips=at("10.0.0.10")
    )
    others = [
        t.create("ports", here, fixed_ips=[], admin_state_up=False, device_id="d"),
        t.create("ports", here, fixed_ips=at("10.0.0.11"), port_security_enabled=False),
        t.create("ports", here, fixed_ips=at("10.0.0.12", "fd00::12"), security_groups=[]),
        t.create("ports", here, fixed_ips=at("10.0.0.1"), device_owner="network:dhcp"),
        t.create("ports", here, fixed_ips=at("10.0.0.13"), name="ovn-lb-vip-1"),
        t.create("ports", network_id=bare["id"]),
    ]
    t.rows("ports")
    for values in (
        {"mac_address": "02:00:00:00:00:0a"},
        {"mac_address": "00:00:00:00:00:00"},
        {"mac_address": "mac"},
        {"fixed_ips": at("10.0.0.10")},
        {"fixed_ips": at("10.9.0.10")},
        {"fixed_ips": at("10.0.0.255")},
        {"fixed_ips": at("10.0.0.20", "10.0.0.20")},
        {"fixed_ips": at("ten")},
        {"fixed_ips": [{}]},
        {"fixed_ips": "10.0.0.20"},
        {"fixed_ips": [{"subnet_id": MISSING}]},
        {"fixed_ips": [{"subnet_id": v4["id"], "ip_address": "10.9.0.10"}]},
        {"security_groups": [MISSING]},
        {"security_groups": ["default"]},
        {"security_groups": named["security_groups"], "port_security_enabled": False},
        {"binding:vnic_type": "odd"},
        {"binding:vif_type": "ovs"},
    ):
        t.create("ports", here, **values)
    t.create("ports", network_id=bare["id"], fixed_ips=at("10.0.0.20"))
    t.update("ports", named, network_id=bare["id"])
    t.update("ports", named, port_security_enabled=False)
    t.update("ports", named, name="renamed", description="d", device_id="x", device_owner="y")
    t.update("ports", named, fixed_ips=[{"subnet_id": v4["id"]}])
    t.update("ports", named, fixed_ips=at("10.0.0.10", "10.0.0.30", "fd00::30"))
    t.update("ports", named, mac_address="02:00:00:00:00:0b")
    t.update("ports", others[0], mac_address=None)
    t.update("ports", others[1], port_security_enabled=True)
    t.update("ports", others[2], port_security_enabled=False)
    t.rows("changed ports")
    t.delete("subnets", v4)
    for port in others:
        t.delete("ports", port)
    t.delete("networks", network)
    t.delete("ports", named)

    tiny = subnet(t, bare, "10.6.0.0/30", enable_dhcp=False)
    last = t.create("ports", network_id=bare["id"])
    t.create("ports", network_id=bare["id"])
    t.create("ports", network_id=bare["id"], fixed_ips=[{"subnet_id": tiny["id"]}])
    t.delete("ports", last)
    t.delete("networks", network)
    t.delete("networks", bare)
    t.rows("no ports")


def _groups(t):
    web, admins = (
        t.create("security-groups", name="web"),
        t.create("security-groups", name="admins"),
    )
    (default,) = t.request("GET", "security-groups?name=default")
    mine = {"security_group_id": web["id"], "direction": "ingress"}
    ports = lambda low, high: {"port_range_min": low, "port_range_max": high}  # noqa: E731
    rules = [
        t.create("security-group-rules", {**mine, **values})
        for values in (
            {"protocol": "tcp", **ports(22, 22), "remote_group_id": admins["id"]},
            {"protocol": "TCP", **ports("80", 90), "remote_ip_prefix": "10.1.2.3/8"},
            {"protocol": 17, **ports(1, 65535), "description": "all of UDP"},
            {"protocol": "icmp", **ports(8, 0), "remote_ip_prefix": "10.0.0.1"},
            {"protocol": "icmp", "ethertype": "ipv6", "remote_ip_prefix": "::/0"},
            {"protocol": "vrrp", "direction": "egress"},
            {"protocol": "sctp", **ports(5, 5), "ethertype": "IPv6"},
            {"protocol": "6", **ports(22, 22), "remote_group_id": admins["id"]},
            {"direction": "egress", "remote_ip_prefix": "0.0.0.0/0"},
            {"direction": "sideways"},
            {"ethertype": "IPv5"},
            {"protocol": "smtp"},
            {"protocol": 256},
            ports(1, 2),
            {"protocol": "tcp", **ports(9, 8)},
            {"protocol": "tcp", **ports(0, 8)},
            {"protocol": "tcp", **ports(1, 65536)},
            {"protocol": "gre", **ports(1, 2)},
            {"protocol": "icmp", **ports(256, None)},
            {"protocol": "icmp", **ports(None, 3)},
            {"protocol": "ipv6-icmp"},
            {"remote_ip_prefix": "fd00::/8"},
            {"remote_ip_prefix": "everywhere"},
            {"remote_ip_prefix": "10.0.0.0/8", "remote_group_id": admins["id"]},
            {"remote_group_id": MISSING},
            {"security_group_id": MISSING},
        )
    ]
    t.show("security-group-rules", rules[0])
    t.show("security-groups", web)
    t.rows("rules")
    t.create("security-groups", name="Default")
    t.update("security-groups", default, name="mine")
    t.update("security-groups", web, name="www", description="d")
    network = geneve_network(t, 5005)
    port = t.create("ports", network_id=network["id"], security_groups=[web["id"], admins["id"]])
    t.rows("members")
    t.delete("security-groups", web)
    t.update("ports", port, security_groups=[web["id"]])
    t.delete("security-group-rules", rules[1])
    t.delete("security-groups", admins)
    t.show("security-groups", web)
    t.rows("fewer rules")
    t.delete("ports", port)
    t.delete("security-groups", web)
    t.delete("networks", network)
    t.rows("no groups")


def _binding(t):
    chassis = t.chassis("alpha", physnets=["public"], bridge="br-alpha")
    network, vlan = geneve_network(t, 5006), t.create("networks", provider("vlan", "foo", 3))
    subnet(t, network, "10.0.0.0/24")
    port = t.create("ports", network_id=network["id"], fixed_ips=at("10.0.0.10"), device_id=SERVER)
    t.update("ports", port, {"binding:host_id": "alpha"}, device_owner="compute:nova")
    t.rows("bound")
    chassis.claim(port["id"])
    t.wait_for_status(port, "ACTIVE")
    t.show("ports", port)
    t.rows("up")
    t.update("ports", port, mac_address="02:00:00:00:00:0c")
    t.update("ports", port, {"binding:vnic_type": "direct"})
    chassis.release(port["id"])
    t.wait_for_status(port, "DOWN")
    t.show("ports", port)
    t.update("ports", port, {"binding:host_id": "nowhere"})
    t.rows("refused")
    t.update("ports", port, {"binding:host_id": None}, device_id="", device_owner="")
    on_alpha = {"binding:host_id": "alpha"}
    ports = [
        port,
        t.create("ports", on_alpha, network_id=network["id"], fixed_ips=[]),
        t.create("ports", on_alpha, network_id=vlan["id"]),
        t.create("ports", {**on_alpha, "binding:vnic_type": "smart-nic"}, network_id=vlan["id"]),
    ]
    t.rows("bound at birth")
    for each in ports:
        t.delete("ports", each)
    t.delete("networks", network)
    t.delete("networks", vlan)


def _extras(t):
    network = geneve_network(t, 5007)
    subnet(t, network, "10.0.0.0/24")
    here = {"network_id": network["id"]}
    pairs = [
        {"ip_address": "10.0.1.0/24"},
        {"ip_address": "10.0.0.200", "mac_address": "00:00:5e:00:01:01"},
    ]
    options = [
        {"opt_name": "bootfile-name", "opt_value": "pxelinux.0"},
        {"opt_name": "42", "opt_value": "10.0.0.123"},
        {"opt_name": "classless-static-route", "opt_value": "10.9.0.0/16,10.0.0.9"},
        {"opt_name": "tag:!ipxe,67", "opt_value": "undionly.kpxe"},
        {"opt_name": "dns-server", "opt_value": "fd00::53", "ip_version": 6},
    ]
    own = {"mac_address": "02:00:00:00:00:0d", "fixed_ips": at("10.0.0.10")}
    port = t.create("ports", {**here, **own}, allowed_address_pairs=pairs, extra_dhcp_opts=options)
    t.rows("pairs and options")
    for values in (
        {"allowed_address_pairs": [{"mac_address": "02:00:00:00:00:0e"}]},
        {"allowed_address_pairs": [pairs[1], pairs[1]]},
        {"allowed_address_pairs": [{"ip_address": f"10.0.1.{n}"} for n in range(11)]},
        {"allowed_address_pairs": pairs, "port_security_enabled": False},
    ):
        t.create("ports", here, **values)
    slaac = subnet(t, network, "fd00:1::/64", ipv6_address_mode="slaac", ipv6_ra_mode="slaac")
    stateless = subnet(t, network, "fd00:2::/64", ipv6_address_mode="dhcpv6-stateless")
    t.show("ports", port)
    t.create("ports", here, fixed_ips=[{"subnet_id": slaac["id"], "ip_address": "fd00:1::5"}])
    t.update("subnets", slaac, enable_dhcp=False)
    t.update("ports", port, extra_dhcp_opts=[{"opt_name": "42", "opt_value": None}])
    t.update("ports", port, allowed_address_pairs=[])
    group = t.create("security-groups", name="stateless", stateful=False)
    t.update("ports", port, security_groups=[group["id"], *port["security_groups"]])
    t.update("ports", port, security_groups=[group["id"]])
    t.update("security-groups", group, stateful=True)
    t.rows("a stateless group")
    t.delete("subnets", slaac)
    t.delete("subnets", stateless)
    t.show("ports", port)
    t.delete("ports", port)
    t.delete("security-groups", group)
    t.delete("networks", network)


def _lists(t):
    bulk = [{"name": name, **provider("geneve", tag=5010 + n)} for n, name in enumerate("bca")]
    t.request("POST", "networks", {"networks": [*bulk, {"mtu": 9000}]})
    b, c, a = t.request("POST", "networks", {"networks": bulk})
    first = subnet(t, a, "10.0.0.0/24")
    t.create("ports", network_id=a["id"], fixed_ips=at("10.0.0.10"), device_id=SERVER)
    by_name = "networks?fields=name&sort_key=name&sort_dir"
    for path in (
        f"networks?id={a['id']}&id={b['id']}&fields=name&fields=nothing",
        "networks?tenant_id=fake_project_id&shared=False&fields=name",
        "networks?shared=True",
        "networks?provider:segmentation_id=5011&fields=name",
        "networks?name=&fields=name",
        "networks?colour=red",
        "networks?shared=perhaps",
        f"networks/{a['id']}?fields=segments",
        f"networks/{a['id']}?fields=provider:physical_network&fields=provider:network_type",
        f"{by_name}=desc",
        f"{by_name}=asc&limit=2",
        f"{by_name}=asc&limit=2&marker={b['id']}",
        f"{by_name}=asc&limit=1&marker={c['id']}&page_reverse=True",
        f"{by_name}=up",
        "networks?sort_key=name",
        "networks?sort_key=colour&sort_dir=asc",
        "networks?limit=few",
        f"networks?limit=1&marker={MISSING}",
        f"ports?network_id={a['id']}&fixed_ips=ip_address=10.0.0.10&fields=device_id",
        "ports?fixed_ips=ip_address_substr=0.0.1&fields=device_id",
        f"ports?fixed_ips=subnet_id={first['id']}&fields=device_owner",
        f"ports?device_id={SERVER}&fields=security_groups&fields=device_id",
        "ports?device_owner=network:dhcp",
        "subnets?ip_version=4&fields=cidr&fields=segment_id",
    ):
        t.request("GET", path)
