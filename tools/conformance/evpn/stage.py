"""Two gateway hosts, and a leaf switch with one machine in each of two VNIs."""

import json
import shlex

from deuteron.lab.machines import Machine
from deuteron.lab.namespaces import Namespace
from tools.conformance.ovn_bgp.frr import Frr

VNIS = (5000, 5001)
# In both VNIs.
FAR_AWAY = "198.51.100.1"

_LEAF = "192.0.2.100"
_CONFIG = {
    "DEFAULT": {"service_plugins": "ovn-router,evpn"},
    "ovn": {
        "ovn_metadata_enabled": False,
        # An emulated machine stalls for seconds, which the usual timers would take for a crash.
        "ha_failover_strategy": "manual",
        **{"bfd_min_rx": 5000, "bfd_min_tx": 5000, "bfd_mult": 6},
    },
}
_SESSIONS = """
router bgp 65000
 bgp router-id {leaf}
 neighbor hosts peer-group
 neighbor hosts remote-as internal
 neighbor hosts timers connect 1
{neighbours}
 address-family l2vpn evpn
  neighbor hosts activate
  advertise-all-vni
 exit-address-family
exit
"""
_VRF = """
vrf vrf{vni}
 vni {vni}
exit-vrf
router bgp 65000 vrf vrf{vni}
 bgp router-id {leaf}
 address-family ipv4 unicast
  redistribute connected
 address-family l2vpn evpn
  advertise ipv4 unicast
 exit-address-family
exit
"""


class Stage:
    def __init__(self, lab, frr_root):
        self.lab = lab
        lab.add_hosts(0, gateways=2)
        lab.start_server(_CONFIG)
        self.api, self.fabric = lab.api, lab.gateways[0].fabric
        self.leaf = self._namespace()
        self.fabric.script(
            f"ip link add leaf up master underlay type veth peer name eth0 netns {self.leaf.path}"
        )
        self.leaf.script(
            "ethtool -K eth0 tx off",
            f"ip addr add {_LEAF}/24 dev eth0",
            "ip link set eth0 up",
            "echo 1 >/proc/sys/net/ipv4/ip_forward",
        )
        self.machines = {vni: self._machine(vni) for vni in VNIS}
        for host in lab.gateways:
            self._start(host, frr_root)
        neighbours = "\n".join(
            f" neighbor {h.name} interface peer-group hosts" for h in lab.gateways
        )
        vrfs = "".join(_VRF.format(vni=vni, leaf=_LEAF) for vni in VNIS)
        config = _SESSIONS.format(leaf=_LEAF, neighbours=neighbours) + vrfs
        self.frr = Frr(lab.stack, frr_root, self.leaf, lab.home / "leaf-frr", config)

    def hosts_for(self, vni, address):
        """Those to which the leaf's kernel tunnels packets for the address."""
        routes = json.loads(self.leaf.run("ip", "-j", "route", "show", "vrf", f"vrf{vni}", address))
        ends = {hop["gateway"] for route in routes for hop in route.get("nexthops", [route])}
        return [host for host in self.lab.gateways if host.underlay_ip in ends]

    def _namespace(self):
        namespace = Namespace(self.fabric)
        self.lab.stack.callback(namespace.close)
        return namespace

    def _machine(self, vni):
        machine = Machine()
        machine.namespace = self._namespace()
        self.leaf.script(
            f"ip link add vrf{vni} up type vrf table {vni}",
            f"ip link add br{vni} up master vrf{vni} type bridge",
            f"ip link add vni{vni} up master br{vni} "
            f"type vxlan id {vni} dstport 4789 local {_LEAF} nolearning",
            f"ip link add to{vni} up master vrf{vni} "
            f"type veth peer name eth0 netns {machine.namespace.path}",
            f"ip addr add 198.51.100.254/24 dev to{vni}",
        )
        machine.namespace.script(
            "ethtool -K eth0 tx off",
            f"ip addr add {FAR_AWAY}/24 dev eth0",
            "ip link set eth0 up",
            "ip route add default via 198.51.100.254",
        )
        return machine

    def _start(self, host, frr_root):
        self.leaf.script(
            f"ip link add {host.name} up type veth peer name uplink netns {host.namespace.path}"
        )
        host.namespace.script(
            "echo 0 >/proc/sys/net/ipv6/conf/uplink/disable_ipv6", "ip link set uplink up"
        )
        host.vsctl(
            *("set", "Open_vSwitch", ".", "external_ids:ovn-evpn-vxlan-ports=4789"),
            f"external_ids:ovn-evpn-local-ip={host.underlay_ip}",
        )
        host.frr = Frr(self.lab.stack, frr_root, host.namespace, host.home / "frr", "")
        command = shlex.join(map(str, host.frr.vtysh_command))
        (vtysh := host.home / "vtysh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        vtysh.chmod(0o755)
        host.start_agent(self.lab.central, self.lab.nova)
        host.restart_agent(
            {
                "agent": {"extensions": "ovn-evpn"},
                "ovn_evpn": {"bgp_as": 65000, "bgp_local_interface": "uplink"},
                "deuteron": {"evpn_vtysh": vtysh},
            }
        )
