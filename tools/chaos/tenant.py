"""One project's stream of operations, and its ledger of all that was acknowledged."""

import itertools
import time
import uuid
from collections import Counter
from collections.abc import Callable
from random import Random

from deuteron.lab import nova
from deuteron.lab.client import Json
from deuteron.lab.processes import LabError, wait_for
from harness.chassis import FakeChassis
from tools.chaos.caller import PATIENCE, Caller, Violation
from tools.chaos.stage import Stage

NETWORKS, SUBNETS, PORTS = "networks", "subnets", "ports"
GROUPS, RULES = "security-groups", "security-group-rules"
HOST = "binding:host_id"

_PLUGGED = "network-vif-plugged"
_MOST = {NETWORKS: 4, GROUPS: 4, RULES: 12, PORTS: 40}


class Tenant:
    def __init__(self, stage: Stage, seed: str) -> None:
        self._stage, self._rng, self._labels = stage, Random(seed), itertools.count(1)
        ports = [server.port for server in stage.servers]
        self.api = Caller(ports, f"project-{seed}", Random(f"{seed} servers"))
        # By collection and id, the fields as they were last acknowledged.
        self.ledger: dict[str, dict[str, Json]] = {name: {} for name in (*_MOST, SUBNETS)}
        self.plugged: dict[str, FakeChassis] = {}
        # The ports whose status is to change, and since when.
        self._due: dict[str, float] = {}
        self.done: Counter[str] = Counter()

    def step(self) -> None:
        """The choices depend on the seed alone, not on what the faults do."""
        ports, roll = self.ledger[PORTS], self._rng.random()
        if not self.ledger[NETWORKS] or roll < 0.04:
            self._change_networks()
        elif not self.ledger[GROUPS] or roll < 0.14:
            self._change_groups()
        elif not ports or (roll < 0.36 and len(ports) < _MOST[PORTS]):
            self._create_port()
        else:
            # The newest port often, so that one request treads on the heels of another.
            self._change_port([*ports][-1] if roll > 0.8 else self._any(PORTS))

    def settle(self, port_id: str) -> None:
        """As Nova would, wait for what the last plug or unplug has promised."""
        wanted = self.ledger[PORTS][port_id]
        status = "ACTIVE" if port_id in self.plugged and wanted["admin_state_up"] else "DOWN"

        def has_status() -> bool:
            compare(PORTS, wanted, port := self.api.get(f"{PORTS}/{port_id}"))
            return port["status"] == status

        _await(has_status, "wrong status", f"port {port_id} is not {status}")
        if (since := self._due.pop(port_id, None)) and status == "ACTIVE":

            def is_heard() -> bool:
                events = reversed(self._stage.lab.nova.events)
                recent = itertools.takewhile(lambda event: event.received_at > since - 1, events)
                return any(
                    (event.name, event.port_id) == (_PLUGGED, port_id) and event.received_at > since
                    for event in recent
                )

            _await(is_heard, "missing event", f"Nova has not heard that {port_id} is plugged")
            self.api.outcomes["plugged events checked"] += 1

    def _any(self, collection: str) -> str:
        return self._rng.choice([*self.ledger[collection]])

    def _create(self, collection: str, **values: object) -> str:
        values["description"] = f"n{next(self._labels)}"
        id_ = self.api.create(collection, values)["id"]
        self.ledger[collection][id_] = values
        self.done["creates"] += 1
        return id_

    def _delete(self, collection: str, id_: str) -> None:
        self.api.delete(collection, id_)
        del self.ledger[collection][id_]
        self.done["deletes"] += 1

    def _update(self, port_id: str, values: Json, kind: str = "updates") -> None:
        self.api.update(PORTS, port_id, values)
        self.ledger[PORTS][port_id] |= values
        self.done[kind] += 1

    def _having(self, collection: str, field: str, id_: str) -> list[str]:
        """Those whose field is this id, or a list with it."""
        return [each for each, values in self.ledger[collection].items() if id_ in values[field]]

    def _change_networks(self) -> None:
        if len(self.ledger[NETWORKS]) < _MOST[NETWORKS]:
            # Subnets of one router must not overlap.
            used = {subnet["cidr"] for subnet in self.ledger[SUBNETS].values()}
            cidr = min({f"10.0.{number}.0/24" for number in range(_MOST[NETWORKS])} - used)
            self._create(SUBNETS, network_id=self._create(NETWORKS), cidr=cidr, ip_version=4)
            return
        in_use = Counter(port["network_id"] for port in self.ledger[PORTS].values())
        network_id = min(self.ledger[NETWORKS], key=in_use.__getitem__)
        if in_use[network_id]:
            self._delete_port(self._having(PORTS, "network_id", network_id)[0])
        else:
            self._delete_network(network_id)

    def _delete_network(self, network_id: str) -> None:
        self._delete(NETWORKS, network_id)
        del self.ledger[SUBNETS][self._having(SUBNETS, "network_id", network_id)[0]]

    def _change_groups(self) -> None:
        if len(self.ledger[GROUPS]) < _MOST[GROUPS]:
            self._create(GROUPS)
        elif not self._having(PORTS, "security_groups", group_id := self._any(GROUPS)):
            self._delete(GROUPS, group_id)
            for rule_id in self._having(RULES, "security_group_id", group_id):
                del self.ledger[RULES][rule_id]
        elif len(self.ledger[RULES]) < _MOST[RULES]:
            ends = dict.fromkeys(
                ("port_range_min", "port_range_max"), next(self._labels) % 65535 + 1
            )
            self._create(
                RULES, security_group_id=group_id, direction="ingress", protocol="tcp", **ends
            )
        else:
            self._delete(RULES, self._any(RULES))

    def _security(self) -> Json:
        is_secured = self._rng.random() < 0.85
        # The older groups more often, so that the others come and go.
        group_id = self._rng.choice([*self.ledger[GROUPS]][: self._rng.choice([2, 2, 2, 2, 4])])
        return {"port_security_enabled": is_secured, "security_groups": [group_id] * is_secured}

    def _create_port(self) -> None:
        server = nova.Server(str(uuid.uuid4()), "vm", self.api.project, "somewhere")
        self._stage.lab.nova.servers[server.id] = server
        owner = {"device_id": server.id, "device_owner": "compute:nova", HOST: ""}
        network_id = self._any(NETWORKS)
        self._create(
            PORTS, network_id=network_id, name="", admin_state_up=True, **owner, **self._security()
        )

    def _delete_port(self, port_id: str) -> None:
        if port_id in self._due:
            self.settle(port_id)
        self._delete(PORTS, port_id)
        self.plugged.pop(port_id, None)

    def _change_port(self, port_id: str) -> None:
        port, roll = self.ledger[PORTS][port_id], self._rng.random()
        if port_id in self._due:
            self.settle(port_id)
        if roll < 0.2:
            self._delete_port(port_id)
        elif roll < 0.35:
            self._update(port_id, {"name": f"n{next(self._labels)}", **self._security()})
        elif roll < 0.38 or not port["admin_state_up"]:
            self._due[port_id] = time.monotonic()
            self._update(port_id, {"admin_state_up": not port["admin_state_up"]})
        elif port_id in self.plugged:
            self._wire(port_id, self.plugged.pop(port_id).release, "unplugs")
        elif not port[HOST] or roll > 0.9:
            self._update(port_id, {HOST: self._rng.choice(self._stage.hosts).host}, "binds")
        else:
            self.plugged[port_id] = next(h for h in self._stage.hosts if h.host == port[HOST])
            self._wire(port_id, self.plugged[port_id].claim, "plugs")

    def _wire(self, port_id: str, action: Callable[[str], None], kind: str) -> None:
        def succeeds() -> bool:
            try:
                action(port_id)
            except (LabError, AssertionError):
                return False
            return True

        self._due[port_id] = time.monotonic()
        _await(succeeds, "row astray", f"port {port_id} has not reached SB")
        self.done[kind] += 1


def compare(collection: str, wanted: Json, shown: Json) -> None:
    for field, value in wanted.items():
        if shown[field] != value:
            where = f"{collection}/{shown['id']}"
            raise Violation("lost write", f"{where} has {field} {shown[field]!r}, not {value!r}")


def _await(condition: Callable[[], bool], promise: str, complaint: str) -> None:
    try:
        wait_for(complaint, condition, PATIENCE)
    except LabError:
        raise Violation(promise, complaint) from None
