"""Builds a cloud with every feature, through Neutron's API or Deuteron's."""

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.machines import Outside
from harness import firewalls, vpn
from harness.parity.builders import at, provider

_DRIVERS = (
    *("port_security", "qos", "dns_domain_keywords", "port_trusted", "port_device_profile"),
    *("uplink_status_propagation", "uplink_status_propagation_updatable"),
    *("port_numa_affinity_policy", "port_hardware_offload_type"),
)
CONFIG = {
    "DEFAULT": {
        "core_plugin": "ml2",
        "service_plugins": (
            "ovn-router,qos,trunk,segments,network_segment_range,port_forwarding,log,pvlan,"
            "taas,tapmirror"
        ),
        "dns_domain": "cloud.test.",
    },
    "ml2": {
        "mechanism_drivers": "ovn",
        "type_drivers": "local,flat,vlan,geneve,vxlan",
        "extension_drivers": ",".join(_DRIVERS),
    },
    "ml2_type_geneve": {"vni_ranges": "1:500", "max_header_size": 38},
    "ml2_type_vxlan": {"vni_ranges": "1:500"},
    "ml2_type_vlan": {"network_vlan_ranges": f"{PHYSNET}:100:199"},
    "ovn": {"dns_servers": "192.0.2.53,2001:db8::53"},
}
OWNER, OTHER, NEWCOMER = "a" * 32, "b" * 32, "c" * 32
AWKWARD = 'zoë\'s "web" \\ {x}; %s'


class FullCloud:
    """It needs two hosts and a gateway chassis, all on PHYSNET. Nothing is plugged."""

    def __init__(self, api, hosts):
        self._api, self._hosts = api, hosts
        for part in (
            *(self._addressing, self._security, self._policies, self._networks, self._routers),
            *(self._ports, self._floating_ips, self._odd_ports, self._odd_networks, self._rest),
        ):
            part()

    def make(self, path, values=None, **more):
        return self._api.create(path, {"project_id": OWNER, **(values or {}), **more})

    def subnet(self, network, cidr, **values):
        version = 6 if ":" in cidr else 4
        return self.make("subnets", values, network_id=network["id"], ip_version=version, cidr=cidr)

    def port(self, network, values=None, **more):
        return self.make("ports", values, network_id=network["id"], **more)

    def _act(self, path, item, action, **body):
        self._api.call("PUT", f"{path}/{item['id']}/{action}", body)

    def _share(self, kind, item):
        target = {"action": "access_as_shared", "target_tenant": OTHER}
        self.make("rbac-policies", target, object_type=kind, object_id=item["id"])

    def _addressing(self):
        scope = self.make("address-scopes", name="scope", ip_version=4, shared=True)
        values = {"prefixes": ["10.128.0.0/16"], "default_prefixlen": 26, "shared": True}
        self.pool = self.make(
            "subnetpools", values, name="pool", is_default=True, address_scope_id=scope["id"]
        )
        self._share("subnetpool", self.make("subnetpools", name="six", prefixes=["fd00:9::/48"]))
        span = {"network_type": "geneve", "minimum": 600, "maximum": 699}
        self.make("network_segment_ranges", span, name="own", shared=False, project_id=OTHER)
        self._api.call("PUT", f"quotas/{OWNER}", {"quota": {"port": 321, "rbac_policy": -1}})

    def _security(self):
        uses = {"used_in_default_sg": True, "used_in_non_default_sg": True}
        self._api.create("default-security-group-rules", uses, direction="ingress", protocol="icmp")
        self.group = self.make("security-groups", name=AWKWARD)
        self.stateless = self.make("security-groups", name="stateless", stateful=False)
        friends = self.make(
            "address-groups", name="friends", addresses=["10.7.0.0/16", "fd07::/64"]
        )
        for values in (
            {"protocol": "udp", "port_range_min": 7000, "port_range_max": 7999},
            {"protocol": "tcp", "remote_ip_prefix": "203.0.113.7/24", "description": "uplink"},
            {"protocol": "icmp", "port_range_min": 8, "ethertype": "IPv6"},
            {"protocol": "112", "remote_group_id": self.stateless["id"]},
            {"remote_address_group_id": friends["id"]},
        ):
            in_group = {"direction": "ingress", "security_group_id": self.group["id"]}
            self.make("security-group-rules", {**in_group, **values})
        self._share("security_group", self.group)
        self._share("address_group", friends)

    def _policies(self):
        def policy(name, rules, **values):
            made = self.make("qos/policies", values, name=name)
            for kind, rule in rules.items():
                self._api.create(f"qos/policies/{made['id']}/{kind}_rules", rule)
            return made

        limit = {"max_kbps": 90000, "max_burst_kbps": 9000}
        self.shaped = policy(
            "shaped", {"bandwidth_limit": limit, "dscp_marking": {"dscp_mark": 16}}
        )
        self.assured = policy("assured", {"minimum_bandwidth": {"min_kbps": 500}}, shared=True)
        packets = {"packet_rate_limit": {"max_kpps": 9}, "minimum_packet_rate": {"min_kpps": 1}}
        policy("packets", packets)
        policy("default", {}, is_default=True, project_id=OTHER)

    def _networks(self):
        outside = {**provider("flat", PHYSNET), "router:external": True, "is_default": True}
        self.public = self.make("networks", outside, name="public")
        self.subnet(self.public, Outside.CIDR, gateway_ip=Outside.NEXT_HOP, enable_dhcp=False)
        self.east = self.make("networks", name="east", dns_domain="east.test.", description=AWKWARD)
        self.west = self.make("networks", name="west", mtu=1400)
        routes = [
            {"destination": f"10.{n}.0.0/16", "nexthop": "10.1.0.250"} for n in (90, 9, 80, 100)
        ]
        pools = [
            {"start": "10.1.0.100", "end": "10.1.0.199"},
            {"start": "10.1.0.2", "end": "10.1.0.9"},
        ]
        servers = ["192.0.2.9", "192.0.2.1"]
        self._inside = [
            self.subnet(
                self.east,
                "10.1.0.0/24",
                host_routes=routes,
                allocation_pools=pools,
                dns_nameservers=servers,
            ),
            self.subnet(self.west, "10.2.0.0/24", dns_publish_fixed_ip=True),
            *(
                self.subnet(network, cidr, ipv6_ra_mode=mode, ipv6_address_mode=mode)
                for network, cidr, mode in (
                    (self.east, "fd00:1::/64", "slaac"),
                    (self.west, "fd00:2::/64", "dhcpv6-stateful"),
                )
            ),
        ]
        self._share("network", self.west)
        self._api.call("PUT", f"networks/{self.east['id']}/tags", {"tags": ["blue", "a b"]})

    def _routers(self):
        self.router = self.make(
            "routers",
            name="edge",
            external_gateway_info={"network_id": self.public["id"]},
        )
        for subnet in self._inside:
            self._act("routers", self.router, "add_router_interface", subnet_id=subnet["id"])
        route = {"destination": "10.70.0.0/16", "nexthop": "10.1.0.250"}
        self._api.update(f"routers/{self.router['id']}", routes=[route])
        outside = {**provider("vlan", PHYSNET, 10), "router:external": True}
        second = self.make("networks", outside, name="second")
        self.subnet(second, "198.18.0.0/24", enable_dhcp=False)
        both = self.make("routers", name="both", enable_default_route_ecmp=True)
        gateways = [
            {"network_id": second["id"], "enable_snat": False},
            {"network_id": self.public["id"]},
        ]
        self._act("routers", both, "add_external_gateways", router={"external_gateways": gateways})
        shaped = {"network_id": second["id"], "qos_policy_id": self.shaped["id"]}
        self.make("routers", name="shaped", external_gateway_info=shaped)
        self.make("routers", name="idle", admin_state_up=False)

    def _ports(self):
        def server(network, name, **values):
            return self.port(network, values, name=name, security_groups=[self.group["id"]])

        options = [{"opt_name": "ntp-server", "opt_value": "192.0.2.123"}]
        self.web = server(self.east, "web", dns_name="web", extra_dhcp_opts=options)
        self.database = server(self.west, "database", qos_policy_id=self.shaped["id"])
        self.spare = server(self.west, "spare", fixed_ips=at("10.2.0.30", "10.2.0.4", "fd00:2::30"))
        self._api.call("PUT", f"ports/{self.web['id']}/tags", {"tags": ["front"]})
        self.port(self.west, name="vip", fixed_ips=at("10.2.0.20"))
        pairs = [*at("10.2.0.20", "10.8.0.0/24"), {**at("10.8.1.1")[0], "mac_address": _VRRP}]
        for name in ("master", "backup"):
            self.port(self.west, name=name, allowed_address_pairs=pairs)
        groups = [self.group["id"], self.make("security-groups", name="more")["id"]]
        self.port(self.west, name="two groups", security_groups=groups, admin_state_up=False)
        self.open = self.port(self.west, name="open", port_security_enabled=False)
        self.port(self.west, name="no address", fixed_ips=[], project_id=OTHER)

    def _floating_ips(self):
        def floating_ip(**values):
            return self.make("floatingips", values, floating_network_id=self.public["id"])

        self.floating_ip = floating_ip(port_id=self.web["id"], qos_policy_id=self.shaped["id"])
        floating_ip(description="unused", dns_name="www", dns_domain="example.test.")
        path = f"floatingips/{floating_ip()['id']}/port_forwardings"
        target = {"internal_port_id": self.spare["id"], "internal_ip_address": "10.2.0.30"}
        for ports in (
            {"protocol": "tcp", "external_port": 2222, "internal_port": 22, "description": "ssh"},
            {"protocol": "udp", "external_port_range": "80:82", "internal_port_range": "90:92"},
        ):
            self._api.create(path, {**target, **ports})

    def _odd_ports(self):
        here, there = self._hosts
        bound = {"binding:host_id": here, "device_owner": "compute:lab", "device_id": "a server"}
        moving = self.port(self.west, bound, name="moving")
        self._api.call("POST", f"ports/{moving['id']}/bindings", {"binding": {"host": there}})
        self.port(self.west, {"binding:host_id": "nowhere"}, name="failed")
        self.parent, child = (self.port(self.west, name=name) for name in ("parent", "child"))
        tagged = {"port_id": child["id"], "segmentation_type": "vlan", "segmentation_id": 100}
        self.make("trunks", name="trunk", port_id=self.parent["id"], sub_ports=[tagged])
        small = {"trusted": True, "device_profile": "fpga", "numa_affinity_policy": "socket"}
        self.port(
            self.west, small, hardware_offload_type="switchdev", propagate_uplink_status=False
        )
        self.wired = self.make("networks", provider("vlan", PHYSNET), name="wired", shared=True)
        self.subnet(self.wired, "10.3.0.0/24")
        self.port(self.wired, name="assured", qos_policy_id=self.assured["id"])
        for network in (self.wired, self.west):
            self.port(network, {"binding:vnic_type": "baremetal"}, name="metal")

    def _odd_networks(self):
        private = self.make("networks", name="private", pvlan=True)
        self.make("subnets", network_id=private["id"], ip_version=4, subnetpool_id=self.pool["id"])
        self.port(private, pvlan_type="isolated")
        self.port(private, pvlan_type="community", pvlan_community="blue")
        routed = self.make("networks", provider("flat", "rack-a"), name="routed")
        inside = {"network_id": routed["id"]}
        self.make("segments", inside, network_type="flat", physical_network="rack-b", name="b")
        for n, segment in enumerate(self._api.get("segments", inside)):
            self.subnet(routed, f"10.4.{n}.0/24", segment_id=segment["id"])
        self.port(routed, name="deferred")
        self.make("networks", name="tagged", vlan_transparent=True, qos_policy_id=self.shaped["id"])
        self.make("networks", provider("vlan", PHYSNET, 11), name="qinq", qinq=True)
        self.old = self.make("networks", provider("vxlan", tag=900), name="old")
        self.subnet(self.old, "10.5.0.0/24", gateway_ip=None)
        self.subnet(self.old, "10.5.1.0/24", service_types=["compute:lab"], enable_dhcp=False)

    def _firewalls(self):
        rules = (
            firewalls.tcp("deny", "23:25", source_ip_address="203.0.113.0/24"),
            firewalls.tcp("reject", 69),
            firewalls.tcp("deny", 80, enabled=False),
            *firewalls.ANYTHING,
        )
        ids = [self.make(firewalls.RULES, rule)["id"] for rule in rules]
        policy = self.make(firewalls.POLICIES, name="edge", firewall_rules=ids, audited=True)
        both = {
            f"{direction}_firewall_policy_id": policy["id"] for direction in ("ingress", "egress")
        }
        self.make(firewalls.GROUPS, both, ports=firewalls.interfaces(self._api, self.router))
        self.make(firewalls.GROUPS, name="unused")

    def _vpn_and_bgp(self):
        (inner,) = self._api.get("subnets", network_id=self.west["id"], ip_version=4)
        vpn.connect(
            self._api,
            vpn.service(self._api, self.router, {"subnets": [inner["id"]]}),
            "198.51.100.7",
            ["10.99.0.0/24"],
        )
        self.make(vpn.GROUPS, type="cidr", endpoints=["10.98.0.0/24", "10.97.0.0/24"])
        speaker = self.make("bgp-speakers", local_as=4200000000, ip_version=4)
        peer = self.make("bgp-peers", peer_ip="192.0.2.1", remote_as=64512, auth_type="none")
        for action, body in (
            ("bgp_peer", {"bgp_peer_id": peer["id"]}),
            ("gateway_network", {"network_id": self.public["id"]}),
        ):
            self._api.call("PUT", f"bgp-speakers/{speaker['id']}/add_{action}", body)

    def _rest(self):
        kind = {"resource_type": "security_group"}
        self.make("log/logs", kind, name="all", resource_id=self.stateless["id"])
        self.make("log/logs", kind, name="accepts", resource_id=self.group["id"], event="ACCEPT")
        tunnel = {"mirror_type": "gre", "remote_ip": "192.0.2.9", "directions": {"IN": 1, "OUT": 2}}
        if any(each["alias"] == "tap-mirror" for each in self._api.get("extensions")):
            self.make("taas/tap_mirrors", tunnel, port_id=self.spare["id"])
        if any(each["alias"] == "fwaas_v2" for each in self._api.get("extensions")):
            self._firewalls()
        if any(each["alias"] == "bgp" for each in self._api.get("extensions")):
            self._vpn_and_bgp()
        flavor = self._api.create("flavors", name="plain", service_type="L3_ROUTER_NAT")
        profile = self._api.create("service_profiles", metainfo="none")
        link = {"service_profile": {"id": profile["id"]}}
        self._api.call("POST", f"flavors/{flavor['id']}/service_profiles", link)
        self.topology = self._api.get(f"auto-allocated-topology/{NEWCOMER}")


_VRRP = "00:00:5e:00:01:07"
