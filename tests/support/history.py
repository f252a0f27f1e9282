"""Random requests, most of them sensible, on a few resources that keep meeting."""


class History:
    def __init__(self, project, rng):
        self._api, self._rng = project, rng
        self._ids = {}
        self.log = []
        self.succeeded = 0

    def step(self):
        makers = {
            "networks": self._network,
            "subnets": self._subnet,
            "ports": self._port,
            "security-groups": self._group,
            "security-group-rules": self._rule,
        }
        path = self._pick(*makers, "ports", "ports", "subnets")
        name, known = path.replace("-", "_")[:-1], self._ids.setdefault(path, [])
        roll = self._rng.random()
        if not known or (roll < 0.35 and len(known) < (3 if path == "networks" else 10)):
            fixed, changeable = makers[path]()
            reply = self._send("POST", path, {name: {**fixed, **self._some(changeable)}})
            if reply.status == 201:
                known.append(reply.body[name]["id"])
            if reply.status == 201 and path == "networks":
                own = self._api.get("ports", network_id=known[-1])
                self._ids.setdefault("ports", []).extend(port["id"] for port in own)
            return
        id_, changeable = self._pick(*known), makers[path]()[1]
        if roll < 0.85 and changeable:
            reply = self._send("PUT", f"{path}/{id_}", {name: self._some(changeable)})
        else:
            reply = self._send("DELETE", f"{path}/{id_}", None)
        if reply.status == 204 or self._api.request("GET", f"{path}/{id_}").status == 404:
            known.remove(id_)

    def _send(self, method, path, body):
        reply = self._api.request(method, path, body)
        self.log.append((method, path, body, reply.status))
        assert reply.status < 500, self.log[-1]
        self.succeeded += reply.status < 300
        return reply

    def _pick(self, *choices):
        return self._rng.choice(choices)

    def _some(self, values):
        names = self._rng.sample(sorted(values), min(len(values), self._pick(1, 1, 2)))
        return {name: values[name] for name in names}

    def _id(self, path):
        return self._pick(*self._ids.get(path) or ["00000000-0000-4000-8000-000000000000"])

    def _network(self):
        vlan = {"provider:network_type": "vlan", "provider:physical_network": "physnet1"}
        return self._pick({}, vlan), {
            "name": self._pick("a", "b"),
            "mtu": self._pick(1300, 1350, 1400),
            "router:external": self._pick(True, False),
            "provider:segmentation_id": self._rng.randrange(1, 50),
        }

    def _subnet(self):
        n, mode = self._rng.randrange(4), self._pick("slaac", "dhcpv6-stateless", "dhcpv6-stateful")
        v4 = {"ip_version": 4, "cidr": f"10.0.{n}.0/24"}
        v6 = {"ip_version": 6, "cidr": f"fd00:{n}::/64", "ipv6_address_mode": mode}
        return {"network_id": self._id("networks"), **self._pick(v4, v4, v6)}, {
            "name": self._pick("a", "b"),
            "enable_dhcp": self._pick(True, True, False),
            "gateway_ip": self._pick(None, "10.0.0.1"),
            "dns_nameservers": self._pick([], ["10.9.9.9"]),
            "host_routes": self._pick([], [{"destination": "10.8.0.0/16", "nexthop": "10.0.0.9"}]),
        }

    def _port(self):
        option = {"opt_name": self._pick("67", "dhcp_disabled"), "ip_version": self._pick(4, 4, 6)}
        pair = {"ip_address": "10.7.0.0/24", "mac_address": self._pick(None, "02:00:00:00:00:07")}
        return {"network_id": self._id("networks")}, {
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
            {}, {"remote_group_id": self._id("security-groups")}, {"remote_ip_prefix": "10.0.0.0/8"}
        )
        match = {
            "direction": self._pick("ingress", "egress"),
            "protocol": self._pick("tcp", "icmp"),
        }
        return {"security_group_id": self._id("security-groups"), **match, **remote}, {}
