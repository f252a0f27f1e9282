"""Hosts that share no provider link. Each has a cable of its own to one BGP peer."""

import json

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.machines import Machine, Outside
from deuteron.lab.namespaces import Namespace
from deuteron.lab.processes import wait_for
from tools.conformance.node import user_mode
from tools.conformance.ovn_bgp.frr import Frr

BRIDGE = "br-bgp"
FAR_AWAY = Outside.FAR_AWAY
FAR_AWAY_6 = "2001:db8:ffff::1"
PATIENCE = 60

_FAMILIES = ("ipv4", "ipv6")
# docs/ovn-bgp.md shows these for IPv4.
_SESSION = """
ip prefix-list default permit 0.0.0.0/0
ipv6 prefix-list default permit ::/0
route-map default-only permit 10
 match ip address prefix-list default
 {set_table}
route-map default-only permit 20
 match ipv6 address prefix-list default
 {set_table}
router bgp {asn}
 bgp router-id {id}
 no bgp ebgp-requires-policy
 neighbor {bridge} interface remote-as external
 neighbor {bridge} timers 1 3
 neighbor {bridge} timers connect 1
"""
_WITH_TABLES = """
router bgp {asn}
 address-family {family} unicast
  neighbor {bridge} activate
  neighbor {bridge} route-map default-only in
  redistribute table-direct 42
"""
_WITH_VRFS = """
router bgp {asn} vrf ovnvrf42
 bgp router-id {id}
 address-family {family} unicast
  redistribute kernel
router bgp {asn}
 address-family {family} unicast
  neighbor {bridge} activate
  neighbor {bridge} route-map default-only in
  import vrf ovnvrf42
router bgp {asn} vrf ovnvrf10
 bgp router-id {id}
 address-family {family} unicast
  import vrf route-map default-only
  import vrf default
"""
_PEER = """
router bgp 65000
 bgp router-id {id}
 no bgp ebgp-requires-policy
 bgp bestpath as-path multipath-relax
 neighbor hosts peer-group
 neighbor hosts remote-as external
 neighbor hosts timers 1 3
 neighbor hosts timers connect 1
{neighbours}
 address-family ipv4 unicast
  neighbor hosts default-originate
 address-family ipv6 unicast
  neighbor hosts activate
  neighbor hosts default-originate
"""


class Peer(Machine):
    """The data centre's routers, with "the internet" behind them. A cable has its host's name."""

    def __init__(self, lab, hosts, frr_root):
        self.namespace = Namespace(hosts[0].fabric)
        lab.stack.callback(self.namespace.close)
        self.namespace.script(
            f"ip addr add {FAR_AWAY}/32 dev lo",
            f"ip addr add {FAR_AWAY_6}/128 dev lo",
            "echo 1 >/proc/sys/net/ipv4/ip_forward",
            "echo 1 >/proc/sys/net/ipv6/conf/all/forwarding",
        )
        for host in hosts:
            self.namespace.script(
                f"ip link add {host.name} up type veth "
                f"peer name uplink netns {host.namespace.path}",
                f"ethtool -K {host.name} tx off",
            )
        neighbours = "\n".join(
            f" neighbor {host.name} interface peer-group hosts" for host in hosts
        )
        config = _PEER.format(id=FAR_AWAY, neighbours=neighbours)
        self.frr = Frr(lab.stack, frr_root, self.namespace, lab.home / "peer-frr", config)

    def hosts_for(self, address):
        """Those to which its kernel sends packets for the address."""
        family = "-6" if ":" in address else "-4"
        routes = json.loads(self.namespace.run("ip", family, "-j", "route", "show", address))
        return {hop["dev"] for route in routes for hop in route.get("nexthops", [route])}


class Stage:
    def __init__(self, lab, frr_root):
        self.lab = lab
        lab.add_hosts(2, gateways=2)
        self.everyone = [*lab.hosts, *lab.gateways]
        self.has_vrfs = user_mode.has_vrfs()
        print(f"OVN {lab.ovn.version}, {'with' if self.has_vrfs else 'without'} VRFs", flush=True)
        self.config = {
            "DEFAULT": {"service_plugins": "ovn-router,ovn-bgp"},
            "ovn": {"enable_distributed_floating_ip": True},
            "deuteron": {"bgp_maintain_vrf": self.has_vrfs},
        }
        lab.start_server(self.config)
        self.api, self.compute = lab.api, lab.compute
        self.api.headers["X-Roles"] = "admin,service"
        self.peer = Peer(lab, self.everyone, frr_root)
        for number, host in enumerate(self.everyone):
            self._wire(host)
            config = self._speaker(host, 65001 + number)
            host.frr = Frr(lab.stack, frr_root, host.namespace, host.home / "frr", config)

    def create_networks(self):
        api, wire = (
            self.api,
            {"provider:network_type": "flat", "provider:physical_network": PHYSNET},
        )
        self.public = api.create("networks", {**wire, "router:external": True}, name="public")
        self.private = api.create("networks", name="private")
        self._subnet(self.public, Outside.CIDR)
        self._subnet(self.public, "2001:db8:1::/64")
        self.inner = self._subnet(self.private, "10.1.0.0/24")
        self.router = api.create("routers", external_gateway_info={"network_id": self.public["id"]})
        path = f"routers/{self.router['id']}/add_router_interface"
        api.call("PUT", path, {"subnet_id": self.inner["id"]})
        self.group = api.create("security-groups", name="open")
        for kind in ("IPv4", "IPv6"):
            rule = {"security_group_id": self.group["id"], "direction": "ingress"}
            api.create("security-group-rules", rule, ethertype=kind)

    def boot(self, name, network, host):
        port = self.compute.create_port(name, network["id"], security_groups=[self.group["id"]])
        guest = self.compute.boot(port, host)
        return self.ready(guest, port)

    def ready(self, guest, port):
        guest.ip = wait_for("a lease", guest.lease, PATIENCE)["ip"]
        guest.port = port
        return guest

    def _subnet(self, network, cidr):
        version = 6 if ":" in cidr else 4
        return self.api.create("subnets", network_id=network["id"], cidr=cidr, ip_version=version)

    def _wire(self, host):
        host.namespace.run("ip", "link", "set", "uplink", "up")
        host.vsctl(
            *("del-port", "provider"),
            *("--", "add-br", BRIDGE, "--", "set", "Bridge", BRIDGE, "datapath_type=netdev"),
            *("--", "add-port", BRIDGE, "uplink", "--", "set", "Open_vSwitch", "."),
            f"external_ids:neutron-bgp-peer-bridges={BRIDGE}",
            "external_ids:neutron-bgp-interconnect-bridge=br-ex",
            "external_ids:ovn-monitor-all=true",
        )
        host.namespace.script(
            f"echo 0 >/proc/sys/net/ipv6/conf/{BRIDGE}/disable_ipv6", f"ip link set {BRIDGE} up"
        )
        if is_gateway := host in self.lab.gateways:
            host.start_agent(self.lab.central, self.lab.nova)
        host.restart_agent(
            {"agent": {"extensions": "ovn-bgp" if is_gateway else "metadata,ovn-bgp"}}
        )

    def _speaker(self, host, asn):
        values = {"asn": asn, "id": host.underlay_ip, "bridge": BRIDGE}
        template = _WITH_VRFS if self.has_vrfs else _WITH_TABLES
        session = _SESSION.format(**values, set_table="" if self.has_vrfs else "set table 10")
        return session + "".join(template.format(**values, family=each) for each in _FAMILIES)
