"""Random requests, most of them sensible, on a few resources that keep meeting.

A new resource needs a line in `_subjects`, and a new action one in `_actions`. A subject's maker
returns what only a create takes, and what an update may change too.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from deuteron.lab.client import singular
from deuteron.lab.hosts import PHYSNET

_NOTHING = {"id": "00000000-0000-4000-8000-000000000000", "fixed_ips": []}
_EXTERNAL = {"router:external": True}
# Ids, MACs and times, which differ from one run of a seed to the next.
_ARBITRARY = re.compile(r"[0-9a-f:TZ-]{17,}")


class _Subject(NamedTuple):
    make: Callable
    weight: int = 1
    most: int = 4


class History:
    def __init__(self, project, rng):
        self._api, self._rng = project, rng
        self._order, self._lists = {}, {}
        self._subjects = {
            "networks": _Subject(self._network, 2, 6),
            "subnets": _Subject(self._subnet, 4, 12),
            "ports": _Subject(self._port, 6, 40),
            "security-groups": _Subject(self._group),
            "security-group-rules": _Subject(self._rule, most=30),
            "address-groups": _Subject(self._address_group),
            "address-scopes": _Subject(self._scope),
            "subnetpools": _Subject(self._pool),
            "rbac-policies": _Subject(self._grant, most=8),
            "routers": _Subject(self._router, 3),
            "floatingips": _Subject(self._floating_ip, 3, 6),
            "floatingips/{}/port_forwardings": _Subject(self._forwarding, 3),
            "qos/policies": _Subject(lambda: ({}, {"name": self._pick("a", "b")}), most=2),
            "qos/policies/{}/bandwidth_limit_rules": _Subject(self._limit),
            "qos/policies/{}/dscp_marking_rules": _Subject(self._marking, most=1),
            "qos/policies/{}/minimum_bandwidth_rules": _Subject(self._guarantee, most=1),
            "segments": _Subject(self._segment, most=12),
            "trunks": _Subject(self._trunk, most=2),
            "log/logs": _Subject(self._log, 2),
            "taas/tap_mirrors": _Subject(self._mirror),
            "fwaas/firewall_rules": _Subject(self._firewall_rule, most=8),
            "fwaas/firewall_policies": _Subject(self._firewall_policy, most=5),
            "fwaas/firewall_groups": _Subject(self._firewall_group, 2, 3),
        }
        self._actions = {
            "fwaas/firewall_policies/{}/insert_rule": self._firewall_place,
            "fwaas/firewall_policies/{}/remove_rule": self._firewall_place,
            "routers/{}/add_router_interface": self._new_interface,
            "routers/{}/remove_router_interface": self._interface,
            "routers/{}/add_extraroutes": self._routes,
            "routers/{}/remove_extraroutes": self._routes,
            "routers/{}/add_external_gateways": self._gateways,
            "routers/{}/update_external_gateways": self._gateways,
            "routers/{}/remove_external_gateways": self._gateways,
            "address-groups/{}/add_addresses": self._addresses,
            "address-groups/{}/remove_addresses": self._members,
            "subnetpools/{}/onboard_network_subnets": self._onboarding,
            "trunks/{}/add_subports": self._new_subport,
            "trunks/{}/remove_subports": self._subport,
        }
        self.log = []
        # How often each move was accepted.
        self.succeeded = Counter(dict.fromkeys([*self._subjects, *self._actions], 0))

    def furnish(self):
        """Chance alone seldom builds all that a floating IP needs."""
        for cidr, physnet in ("203.0.113.0/24", PHYSNET), ("192.0.2.0/24", None):
            public = self._api.public_network(cidr, physnet)
            inside = self._api.network(f"10.1.{len(self._order)}.0/24")
            ports = [self._api.port(inside) for _ in range(3)]
            made = self._api.router(public, inside), self._api.floating_ip(public)
            self._note([public, inside, *ports, *made])

    def step(self):
        weights = [subject.weight for subject in self._subjects.values()]
        (move,) = self._rng.choices(list(self.succeeded), weights + [1] * len(self._actions))
        parent = self._id(move.partition("/{}")[0]) if "{}" in move else None
        if move in self._actions:
            request = "PUT", move.format(parent), self._actions[move](parent)
        else:
            request = self._write(move.format(parent), self._subjects[move])
        reply = self._api.request(*request)
        self.log.append((*request, reply.status))
        assert reply.status < 500, self.log[-1]
        if reply.status < 300:
            self.succeeded[move] += 1
            self._lists.clear()
        if reply.status == 201:
            self._note(reply.body.values())

    def _write(self, path, subject):
        (fixed, changeable), known, roll = subject.make(), self._all(path), self._rng.random()
        if not known or (roll < (0.6 if len(known) < 3 else 0.3) and len(known) < subject.most):
            return "POST", path, {singular(path): {**fixed, **self._some(changeable)}}
        target = f"{path}/{self._pick(*known)['id']}"
        if roll < 0.88 and changeable:
            return "PUT", target, {singular(path): self._some(changeable)}
        return "DELETE", target, None

    def _note(self, objects):
        for each in objects:
            self._order.setdefault(each["id"], len(self._order))

    def _all(self, path):
        """With what the server made by itself, in an order that the seed decides."""
        if path not in self._lists:
            reply = self._api.request("GET", path)
            found = next(iter(reply.body.values())) if reply.status == 200 else []
            new = (each for each in found if each["id"] not in self._order)
            self._note(sorted(new, key=self._likeness))
            self._lists[path] = sorted(found, key=lambda each: self._order[each["id"]])
        return self._lists[path]

    def _likeness(self, each):
        text = json.dumps({**each, "revision_number": None, "status": None}, sort_keys=True)
        return _ARBITRARY.sub(lambda found: str(self._order.get(found[0])), text)

    def _one(self, path, like=None, **more):
        """Now and then one that does not fit."""
        wanted, known = {**(like or {}), **more}.items(), self._all(path)
        fitting = [each for each in known if wanted <= each.items()]
        return self._pick(*(self._rng.random() < 0.9 and fitting) or known or [_NOTHING])

    def _id(self, path, like=None, **more):
        return self._one(path, like, **more)["id"]

    def _pick(self, *choices):
        return self._rng.choice(choices)

    def _some(self, values):
        names = self._rng.sample(sorted(values), min(len(values), self._pick(1, 1, 2)))
        return {name: values[name] for name in names}

    def _firewall_rule(self):
        return {"protocol": "tcp"}, {
            "action": self._pick("allow", "deny", "reject"),
            "enabled": self._pick(True, False),
            "destination_port": self._pick(None, "22", "80:90"),
        }

    def _firewall_policy(self):
        return {}, {"firewall_rules": self._several("fwaas/firewall_rules")}

    def _firewall_group(self):
        owner = self._pick("network:router_interface", "compute:nova")
        return {}, {
            "ports": self._several("ports", device_owner=owner),
            "ingress_firewall_policy_id": self._id("fwaas/firewall_policies"),
            "egress_firewall_policy_id": self._pick(None, self._id("fwaas/firewall_policies")),
        }

    def _firewall_place(self, policy_id):
        policy = next((p for p in self._all("fwaas/firewall_policies") if p["id"] == policy_id), {})
        own = self._pick(*policy.get("firewall_rules") or [_NOTHING["id"]])
        return {"firewall_rule_id": self._pick(own, self._id("fwaas/firewall_rules"))}

    def _several(self, path, **like):
        return [*dict.fromkeys(self._id(path, like) for _ in range(self._pick(0, 1, 2)))]

    def _mirror(self):
        directions = {self._pick("IN", "OUT"): self._rng.randrange(20)}
        tunnel = {"mirror_type": "gre", "remote_ip": "192.0.2.9", "directions": directions}
        return {"port_id": self._id("ports"), **tunnel}, {"name": self._pick("a", "b")}

    def _network(self):
        vlan = {"provider:network_type": "vlan", "provider:physical_network": PHYSNET}
        return self._pick({}, vlan, {**vlan, "qinq": True}, {"vlan_transparent": True}), {
            "qos_policy_id": self._policy(),
            "pvlan": self._pick(True, False),
            "dns_domain": self._pick("", "a.test."),
            "name": self._pick("a", "b"),
            "mtu": self._pick(1300, 1350, 1400),
            "router:external": self._pick(True, False),
            "provider:segmentation_id": self._rng.randrange(1, 50),
        }

    def _subnet(self):
        n, mode = self._rng.randrange(8), self._pick("slaac", "dhcpv6-stateless", "dhcpv6-stateful")
        v4 = {"ip_version": 4, "cidr": f"10.0.{n}.0/24"}
        v6 = {"ip_version": 6, "cidr": f"fd00:{n}::/64", "ipv6_address_mode": mode}
        v6 |= self._pick({}, {"ipv6_ra_mode": mode})
        pooled = {"ip_version": 4, "subnetpool_id": self._id("subnetpools")}
        return {"network_id": self._id("networks"), **self._pick(v4, v4, v6, v6, pooled)}, {
            "name": self._pick("a", "b"),
            "enable_dhcp": self._pick(True, True, False),
            "gateway_ip": self._pick(None, f"10.0.{n}.1", "203.0.113.1"),
            "dns_nameservers": self._pick([], ["10.9.9.9"]),
            "host_routes": self._pick([], [{"destination": "10.8.0.0/16", "nexthop": "10.0.0.9"}]),
        }

    def _port(self):
        option = {"opt_name": self._pick("67", "dhcp_disabled"), "ip_version": self._pick(4, 4, 6)}
        pair = {"ip_address": "10.7.0.0/24", "mac_address": self._pick(None, "02:00:00:00:00:07")}
        pair = self._pick(pair, {"ip_address": self._entry(self._one("ports"))["ip_address"]})
        kind = {"binding:vnic_type": self._pick("normal", "normal", "normal", "baremetal")}
        named = self._pick({}, {"dns_name": "c", "device_id": "server"})
        private = self._one("networks", pvlan=True)
        community = {
            "network_id": private["id"],
            "pvlan_type": "community",
            "pvlan_community": "red",
        }
        place = community if self._rng.random() < 0.2 else {"network_id": self._id("networks")}
        return {**place, **kind, **named}, {
            "qos_policy_id": self._policy(),
            "dns_name": self._pick("", "a", "b"),
            "pvlan_type": self._pick(None, "isolated"),
            "binding:profile": self._pick(
                {}, {"migrating_to": "elsewhere"}, {"capabilities": ["switchdev"]}
            ),
            "name": self._pick("a", "b"),
            "admin_state_up": self._pick(True, False),
            "mac_address": None,
            "device_owner": self._pick("", "compute:nova", "network:dhcp", "network:floatingip"),
            "binding:host_id": self._pick(None, "somewhere"),
            "port_security_enabled": self._pick(True, False),
            "security_groups": self._pick([], [self._id("security-groups")]),
            "fixed_ips": self._pick([], [{"subnet_id": self._id("subnets")}]),
            "allowed_address_pairs": self._pick([], [pair]),
            "extra_dhcp_opts": [{**option, "opt_value": self._pick(None, "x", "x", "true")}],
        }

    def _group(self):
        return {}, {"name": self._pick("a", "b"), "stateful": self._pick(True, False)}

    def _rule(self):
        remote = self._pick(
            {},
            {"remote_group_id": self._id("security-groups")},
            {"remote_address_group_id": self._id("address-groups")},
            {"remote_ip_prefix": "10.0.0.0/8"},
        )
        match = {
            "direction": self._pick("ingress", "egress"),
            "protocol": self._pick("tcp", "icmp"),
        }
        return {"security_group_id": self._id("security-groups"), **match, **remote}, {}

    def _address_group(self):
        return self._addresses(), {"name": self._pick("a", "b")}

    def _addresses(self, _group=None):
        return {"addresses": [self._pick("10.6.{}.0/24", "fd06:{}::/64").format(self._pick(1, 2))]}

    def _members(self, group):
        return {"addresses": sorted(self._one("address-groups", id=group).get("addresses", []))[:1]}

    def _scope(self):
        return {"ip_version": 4}, {"name": self._pick("a", "b")}

    def _pool(self):
        prefixes = [self._pick("10.2.0.0/16", "10.3.0.0/16")]
        return {"name": "a", "prefixes": prefixes, "default_prefixlen": 24}, {
            "address_scope_id": self._pick(None, self._id("address-scopes"))
        }

    def _onboarding(self, _pool):
        return {"network_id": self._id("networks")}

    def _grant(self):
        path = self._pick(*["networks"] * 3, "security-groups", "address-groups", "subnetpools")
        actions = ["access_as_shared"] + ["access_as_external"] * 2 * (path == "networks")
        granted = {"object_type": singular(path), "object_id": self._id(path)}
        return {**granted, "action": self._pick(*actions)}, {
            "target_tenant": self._pick("*", "another", self._api.id)
        }

    def _router(self):
        return {"availability_zone_hints": self._pick([], [], ["zone"])}, {
            "name": self._pick("a", "b"),
            "admin_state_up": self._pick(True, False),
            "external_gateway_info": self._pick(None, self._gateway(), self._gateway()),
            "enable_default_route_ecmp": self._pick(True, False),
            "enable_default_route_bfd": self._pick(True, False),
            "routes": [],
        }

    def _gateway(self):
        network = self._id("networks", _EXTERNAL)
        return {
            "network_id": network,
            "enable_snat": self._pick(True, False),
            "qos_policy_id": self._policy(),
        }

    def _gateways(self, router):
        own = self._one("ports", device_id=router, device_owner="network:router_gateway")
        gateway = self._gateway() | self._pick({}, {"network_id": own.get("network_id")})
        return {"router": {"external_gateways": [gateway]}}

    def _new_interface(self, _router):
        held = {entry["ip_address"] for port in self._all("ports") for entry in port["fixed_ips"]}
        free = [each for each in self._all("subnets") if each["gateway_ip"] not in {None, *held}]
        by_subnet = {"subnet_id": self._pick(*free or [self._one("subnets")])["id"]}
        return self._pick(by_subnet, by_subnet, {"port_id": self._id("ports", device_owner="")})

    def _interface(self, router):
        port = self._one("ports", device_id=router, device_owner="network:router_interface")
        return self._pick({"port_id": port["id"]}, {"subnet_id": self._entry(port)["subnet_id"]})

    def _routes(self, router):
        own = self._entry(self._one("ports", device_id=router))["ip_address"]
        destination, nexthop = self._pick("10.9.0.0/24", "0.0.0.0/0"), re.sub(r"\w+$", "99", own)
        if ":" in own:
            destination, nexthop = "fd09::/64", ":".join(own.split(":")[:2]).rstrip(":") + "::99"
        return {"router": {"routes": [{"destination": destination, "nexthop": nexthop}]}}

    def _entry(self, port):
        entries = sorted(port["fixed_ips"], key=lambda entry: entry["ip_address"])
        return self._pick(*entries or [{"subnet_id": _NOTHING["id"], "ip_address": "10.0.0.5"}])

    def _routed_port(self):
        interface = self._one("ports", device_owner="network:router_interface")
        return self._one("ports", network_id=interface.get("network_id"), device_id="")

    def _floating_ip(self):
        return {"floating_network_id": self._id("networks", _EXTERNAL)}, {
            "port_id": self._pick(None, self._routed_port()["id"], self._routed_port()["id"]),
            "qos_policy_id": self._policy(),
        }

    def _forwarding(self):
        port, low = self._routed_port(), self._pick(80, 90, 100)
        address = self._entry(port)["ip_address"]
        inside = {"internal_port_id": port["id"], "internal_ip_address": address}
        ports = self._pick(
            {"external_port": low, "internal_port": low + 8000},
            {"external_port_range": f"{low}:{low + 2}", "internal_port_range": f"{low}:{low + 2}"},
        )
        protocol = {"protocol": self._pick("tcp", "udp")}
        return {**inside, **ports, **protocol}, self._pick(protocol, ports, inside)

    def _policy(self):
        return self._pick(None, *(policy["id"] for policy in self._all("qos/policies")))

    def _limit(self):
        return {"max_kbps": 500}, {
            "max_kbps": self._pick(0, 1000, 2000),
            "max_burst_kbps": self._pick(0, 80),
            "direction": self._pick("ingress", "egress"),
        }

    def _marking(self):
        return {"dscp_mark": 8}, {"dscp_mark": self._pick(0, 16)}

    def _guarantee(self):
        return {"min_kbps": 0}, {"min_kbps": self._pick(0, 100)}

    def _segment(self):
        wire = self._pick(
            {"network_type": "geneve"}, {"network_type": "vlan", "physical_network": PHYSNET}
        )
        return {"network_id": self._id("networks"), **wire}, self._pick({}, {"name": "a"})

    def _trunk(self):
        return {"port_id": self._id("ports", device_owner="")}, {"name": self._pick("a", "b")}

    def _new_subport(self, _trunk):
        tag = {"segmentation_type": "vlan", "segmentation_id": self._rng.randrange(1, 9)}
        return {"sub_ports": [{"port_id": self._id("ports", device_id=""), **tag}]}

    def _subport(self, trunk):
        return {"sub_ports": self._one("trunks", id=trunk).get("sub_ports", [])[:1]}

    def _log(self):
        aim = self._pick(
            {}, {"resource_id": self._id("security-groups")}, {"target_id": self._id("ports")}
        )
        kind = {"resource_type": "security_group", "event": self._pick("ALL", "DROP", "ACCEPT")}
        return {**kind, **aim}, {"enabled": self._pick(True, False)}
