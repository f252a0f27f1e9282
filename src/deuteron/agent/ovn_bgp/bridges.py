"""What the host's Open vSwitch asks for and has, and the settings and flows that follow."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from deuteron.agent.ovn_bgp import flows
from deuteron.agent_protocol import ovn_bgp as named
from deuteron.core import names
from deuteron.core.ovsdb.replica import Replica

ROOT = "Open_vSwitch"
PEER_BRIDGES = "neutron-bgp-peer-bridges"
_INTERCONNECT = "neutron-bgp-interconnect-bridge"
_MAPPINGS = "ovn-bridge-mappings"
_ROUTING_PORTS = "dynamic-routing-port-mapping"
# The peer bridges that we have mapped. One may be dropped while we are not running.
_MAPPED = "deuteron-bgp-mapped-bridges"
_NICS = ("", "system", "dpdk", "afxdp")
_INTERCONNECT_PORT = re.compile("bgp-lsp-(bgp-ls-interconnect-.+)-localnet")


class Ports(NamedTuple):
    """A bridge's OpenFlow ports."""

    nics: list[int]
    # By the name of the localnet port for which ovn-controller has made each.
    patches: dict[str, int]


class Bridges:
    def __init__(self) -> None:
        self.replica = Replica(
            {
                ROOT: ("external_ids",),
                "Bridge": ("name", "ports"),
                "Port": ("interfaces", "external_ids"),
                "Interface": ("type", "ofport"),
            }
        )
        self._named = self.replica.index("Bridge", lambda row: [row["name"]])

    @property
    def _ids(self) -> Mapping[str, str]:
        row = self.replica.only_row(ROOT)
        return row["external_ids"] if row else {}

    @property
    def peers(self) -> list[str]:
        return [*filter(named.BRIDGE_NAME.fullmatch, self._listed(PEER_BRIDGES))]

    def dropped(self) -> list[str]:
        """Those that exist, and that are peer bridges no longer."""
        return [b for b in self._listed(_MAPPED) if b not in self.peers and self._named.get(b)]

    def complaints(self) -> Iterator[str]:
        if not self._listed(PEER_BRIDGES):
            yield f"Open vSwitch has no external_ids:{PEER_BRIDGES}, so this host has no BGP peer"
        elif self._ids.get("ovn-monitor-all", "").lower() != "true":
            # It takes an address whose port it cannot see for one that is bound to no host.
            yield "Without external_ids:ovn-monitor-all=true, OVN advertises other hosts' addresses"
        for name in self._listed(PEER_BRIDGES):
            if name not in self.peers:
                yield f"external_ids:{PEER_BRIDGES} has {name[:40]!r}, which is no bridge name"
            elif not self._named.get(name):
                yield f"external_ids:{PEER_BRIDGES} has {name}, and there is no such bridge"

    def edits(self) -> dict[str, str | None]:
        """To the switch's external_ids. A peer bridge is a physical network of the same name."""
        peers, ours = self.peers, {*self.peers, *self._listed(_MAPPED)}
        wanted = {_MAPPED: peers}
        for key in (_MAPPINGS, _ROUTING_PORTS):
            others = set(self._listed(key)) - {f"{name}:{name}" for name in ours}
            wanted[key] = sorted([*others, *(f"{name}:{name}" for name in peers)])
        return {k: ",".join(v) or None for k, v in wanted.items() if v != self._listed(k)}

    def flows(self, addresses_of: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        """For each bridge whose ports are all there."""
        found, chassis = {}, self._ids.get("system-id", "")
        for name in self.peers:
            ports, switch = self._ports(name), named.link_switch(named.link(chassis, name))
            if patch := ports.patches.get(named.localnet_port(switch)):
                mac = named.mac(named.router_port(named.router(chassis), switch))
                found[name] = flows.of_peer_bridge(ports.nics, patch, mac, addresses_of(name))
        name = self._ids.get(_INTERCONNECT, "").strip()
        patches = self._ports(name).patches
        provider = [
            n for port, n in sorted(patches.items()) if port.startswith(names.LOCALNET_PREFIX)
        ]
        for port, number in patches.items():
            if provider and (switch_name := _INTERCONNECT_PORT.fullmatch(port)):
                mac = named.mac(named.router_port(named.router(named.MAIN), switch_name[1]))
                found[name] = flows.of_interconnect(provider[0], number, mac)
        return found

    def _listed(self, key: str) -> list[str]:
        return named.listed(self._ids.get(key, ""))

    def _ports(self, bridge_name: str) -> Ports:
        found, tables = Ports([], {}), self.replica.tables
        for bridge in self._named.get(bridge_name):
            for port in (tables["Port"][uuid] for uuid in bridge["ports"]):
                interfaces = (tables["Interface"][uuid] for uuid in port["interfaces"])
                for each in (each for each in interfaces if (each["ofport"] or 0) > 0):
                    if each["type"] in _NICS:
                        found.nics.append(each["ofport"])
                    elif localnet := port["external_ids"].get("ovn-localnet-port"):
                        found.patches[localnet] = each["ofport"]
        found.nics.sort()
        return found
