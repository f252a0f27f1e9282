"""A project that also has routers, floating IPs, port forwardings, trunks and QoS policies."""

from deuteron.lab.client import Json
from tools.chaos.caller import Violation
from tools.chaos.stage import Stage
from tools.chaos.tenant import NETWORKS, PORTS, SUBNETS, Tenant

ROUTERS, FLOATING_IPS, TRUNKS, POLICIES = "routers", "floatingips", "trunks", "qos/policies"
POLICY = "qos_policy_id"
INTERFACE = "network:router_interface"

_SHARE = 0.3
_MOST = {ROUTERS: 2, FLOATING_IPS: 5, TRUNKS: 3, POLICIES: 3}
_MOST_PARTS = 3


class TenantWithServices(Tenant):
    def __init__(self, stage: Stage, seed: str) -> None:
        super().__init__(stage, seed)
        self.ledger |= {name: {} for name in _MOST}
        # The parts that have no place in the ledger, as they were last acknowledged.
        # By network, the router that it is on.
        self._routers: dict[str, str] = {}
        # By floating IP and external port, the internal port's id.
        self._forwardings: dict[str, dict[int, str]] = {}
        # By trunk and port, the VLAN.
        self._subports: dict[str, dict[str, int]] = {}
        # By policy, the limit.
        self._rates: dict[str, int] = {}
        self._networks_of_subports: dict[str, str] = {}

    def step(self) -> None:
        if self.ledger[PORTS] and self._rng.random() < _SHARE:
            changes = {
                self._change_routers: 3,
                self._change_floating_ips: 5,
                self._change_trunks: 3,
                self._change_policies: 3,
            }
            self._rng.choices([*changes], [*changes.values()])[0]()
        else:
            super().step()

    def check_parts(self) -> None:
        api, ledger = self.api, self.ledger
        for name, wanted, shown in [
            ("interfaces", self._routers, self._shown_routers()),
            (
                "forwardings",
                self._forwardings,
                {f: self._shown_forwardings(f) for f in ledger[FLOATING_IPS]},
            ),
            ("subports", self._subports, {t: self._shown_subports(t) for t in ledger[TRUNKS]}),
            (
                "limits",
                self._rates,
                {p["id"]: p["rules"][0]["max_kbps"] for p in api.list(POLICIES)},
            ),
        ]:
            if shown != wanted:
                raise Violation("lost write", f"the {name} are {shown}, not {wanted}")

    def _shown_routers(self) -> dict[str, str]:
        ports = self.api.list(PORTS, f"device_owner={INTERFACE}")
        return {port["network_id"]: port["device_id"] for port in ports}

    def _shown_forwardings(self, id_: str) -> dict[int, str]:
        listed = self.api.get(f"{FLOATING_IPS}/{id_}/port_forwardings")
        return {each["external_port"]: each["internal_port_id"] for each in listed}

    def _shown_subports(self, id_: str) -> dict[str, int]:
        listed = self.api.get(f"{TRUNKS}/{id_}")["sub_ports"]
        return {each["port_id"]: each["segmentation_id"] for each in listed}

    def _set(self, collection: str, id_: str, **values: object) -> None:
        self.api.update(collection, id_, values)
        self.ledger[collection][id_] |= values
        self.done[f"updates of {collection}"] += 1

    def _with(self, collection: str, field: str, value: object) -> list[str]:
        return [id_ for id_, its in self.ledger[collection].items() if its.get(field) == value]

    def _change_routers(self) -> None:
        if len(self.ledger[ROUTERS]) < _MOST[ROUTERS]:
            # The reply says more about the gateway than was asked for.
            id_ = self._create(ROUTERS, external_gateway_info={"network_id": self._stage.public})
            del self.ledger[ROUTERS][id_]["external_gateway_info"]
            return
        router_id, network_id = self._any(ROUTERS), self._any(NETWORKS)
        if network_id not in self._routers:
            self._route(network_id, router_id)
        elif router_id not in self._routers.values():
            self._delete(ROUTERS, router_id)
        elif self._rng.random() < 0.4:
            self._route(network_id, None)
        else:
            self._set(ROUTERS, router_id, name=f"n{next(self._labels)}")

    def _route(self, network_id: str, router_id: str | None) -> None:
        """None takes the network off its router."""
        for port_id in () if router_id else self._having(PORTS, "network_id", network_id):
            for id_ in self._with(FLOATING_IPS, "port_id", port_id):
                self._set(FLOATING_IPS, id_, port_id=None)
            for id_, ports in self._forwardings.items():
                for number in [number for number in ports if ports[number] == port_id]:
                    self._stop_forwarding(id_, number)
        action = "add_router_interface" if router_id else "remove_router_interface"
        self.api.act(
            "PUT",
            f"{ROUTERS}/{router_id or self._routers.pop(network_id)}/{action}",
            {"subnet_id": self._having(SUBNETS, "network_id", network_id)[0]},
            lambda: self._shown_routers().get(network_id) == router_id,
        )
        self._routers |= {network_id: router_id} if router_id else {}
        self.done["changes of interfaces"] += 1

    def _change_floating_ips(self) -> None:
        if len(self.ledger[FLOATING_IPS]) < _MOST[FLOATING_IPS]:
            id_ = self._create(FLOATING_IPS, floating_network_id=self._stage.public, port_id=None)
            self._forwardings[id_] = {}
            return
        id_, roll = self._any(FLOATING_IPS), self._rng.random()
        forwarded = self._forwardings[id_]
        if roll < 0.15 or not (free := self._ports_to_reach(id_)):
            for number in [*forwarded]:
                self._stop_forwarding(id_, number)
            self._delete(FLOATING_IPS, id_)
            del self._forwardings[id_]
        elif forwarded and (roll < 0.4 or len(forwarded) >= _MOST_PARTS):
            self._stop_forwarding(id_, self._rng.choice([*forwarded]))
        elif forwarded or (roll < 0.55 and not self.ledger[FLOATING_IPS][id_]["port_id"]):
            self._forward(id_, self._rng.choice(free))
        else:
            self._set(FLOATING_IPS, id_, port_id=self._rng.choice(free) if roll < 0.9 else None)

    def _ports_to_reach(self, id_: str) -> list[str]:
        """A port has one floating IP or forwardings, and all of these go through one router."""
        ports = self.ledger[PORTS]
        taken = {each["port_id"] for each in self.ledger[FLOATING_IPS].values()}
        taken |= {port for each in self._forwardings.values() for port in each.values()}
        routers = {self._routers[ports[p]["network_id"]] for p in self._forwardings[id_].values()}
        routed = [n for n, router in self._routers.items() if router in routers or not routers]
        return [p for p in ports if ports[p]["network_id"] in routed and p not in taken]

    def _forward(self, id_: str, port_id: str) -> None:
        number = next(self._labels) % 65535 + 1
        forwarding = {
            "protocol": "tcp",
            "external_port": number,
            "internal_port": 80,
            "internal_port_id": port_id,
            "internal_ip_address": self.api.get(f"{PORTS}/{port_id}")["fixed_ips"][0]["ip_address"],
        }
        self.api.act(
            "POST",
            f"{FLOATING_IPS}/{id_}/port_forwardings",
            {"port_forwarding": forwarding},
            lambda: number in self._shown_forwardings(id_),
        )
        self._forwardings[id_][number] = port_id
        self.done["changes of forwardings"] += 1

    def _stop_forwarding(self, id_: str, number: int) -> None:
        path = f"{FLOATING_IPS}/{id_}/port_forwardings"
        found = [each["id"] for each in self.api.get(path) if each["external_port"] == number]
        if not found:
            raise Violation("lost write", f"{path} lacks port {number}")
        self.api.delete(path, found[0])
        del self._forwardings[id_][number]
        self.done["changes of forwardings"] += 1

    def _change_trunks(self) -> None:
        if len(self.ledger[TRUNKS]) < _MOST[TRUNKS]:
            if not self._with(TRUNKS, "port_id", port_id := self._any(PORTS)):
                self._subports[self._create(TRUNKS, port_id=port_id)] = {}
            return
        id_, roll = self._any(TRUNKS), self._rng.random()
        subports = self._subports[id_]
        if roll < 0.1:
            self._delete_trunk(id_)
        elif subports and (roll < 0.4 or len(subports) >= _MOST_PARTS):
            self._remove_subport(id_, self._rng.choice([*subports]))
        else:
            # Its label is not the ledger's kind, so it is never bound or plugged by itself.
            values = {"network_id": self._any(NETWORKS), "description": f"sub{next(self._labels)}"}
            port_id, vlan = self.api.create(PORTS, values)["id"], next(self._labels) % 4094 + 1
            entry = {"port_id": port_id, "segmentation_type": "vlan", "segmentation_id": vlan}
            self._edit_subports(id_, "add_subports", entry)
            subports[port_id], self._networks_of_subports[port_id] = vlan, values["network_id"]

    def _edit_subports(self, id_: str, action: str, entry: Json) -> None:
        def has_happened() -> bool:
            return (entry["port_id"] in self._shown_subports(id_)) == (action == "add_subports")

        self.api.act("PUT", f"{TRUNKS}/{id_}/{action}", {"sub_ports": [entry]}, has_happened)
        self.done["changes of subports"] += 1

    def _remove_subport(self, id_: str, port_id: str) -> None:
        self._edit_subports(id_, "remove_subports", {"port_id": port_id})
        self.api.delete(PORTS, port_id)
        del self._subports[id_][port_id], self._networks_of_subports[port_id]

    def _delete_trunk(self, id_: str) -> None:
        self._delete(TRUNKS, id_)
        for port_id in self._subports.pop(id_):
            self.api.delete(PORTS, port_id)
            del self._networks_of_subports[port_id]

    def _change_policies(self) -> None:
        rate, roll = next(self._labels) + 1000, self._rng.random()
        if len(self.ledger[POLICIES]) < _MOST[POLICIES]:
            id_ = self._create(POLICIES, name="limit")
            path = f"{POLICIES}/{id_}/bandwidth_limit_rules"
            rule = {"bandwidth_limit_rule": {"max_kbps": rate}}
            self.api.act("POST", path, rule, lambda: bool(self.api.get(path)))
            self._rates[id_] = rate
            return
        id_, holders = self._any(POLICIES), (PORTS, NETWORKS, FLOATING_IPS)
        if roll < 0.05:
            for collection in holders:
                for holder in self._with(collection, POLICY, id_):
                    self._set(collection, holder, qos_policy_id=None)
            self._delete(POLICIES, id_)
            del self._rates[id_]
        elif roll < 0.35:
            path = f"{POLICIES}/{id_}/bandwidth_limit_rules"
            self.api.update(path, self.api.get(path)[0]["id"], {"max_kbps": rate})
            self._rates[id_] = rate
            self.done["changes of limits"] += 1
        else:
            collection = self._rng.choice([name for name in holders if self.ledger[name]])
            self._set(collection, self._any(collection), qos_policy_id=id_ if roll < 0.85 else None)

    def _delete_port(self, port_id: str) -> None:
        for id_ in self._with(TRUNKS, "port_id", port_id):
            self._delete_trunk(id_)
        super()._delete_port(port_id)
        # The server frees these by itself.
        for id_ in self._with(FLOATING_IPS, "port_id", port_id):
            self.ledger[FLOATING_IPS][id_]["port_id"] = None
        for id_, ports in self._forwardings.items():
            self._forwardings[id_] = {number: p for number, p in ports.items() if p != port_id}

    def _delete_network(self, network_id: str) -> None:
        if network_id in self._routers:
            self._route(network_id, None)
        for id_, subports in self._subports.items():
            for port_id in [
                port for port in subports if self._networks_of_subports[port] == network_id
            ]:
                self._remove_subport(id_, port_id)
        super()._delete_network(network_id)
