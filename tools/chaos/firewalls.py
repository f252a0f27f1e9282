"""A project that also has a firewall group, and knows every state that it has asked for."""

from collections.abc import Iterator

from deuteron.lab.client import Json
from harness.auditor import Auditor
from harness.firewalls import GROUPS, POLICIES, RULES
from tools.chaos.caller import Violation
from tools.chaos.services import INTERFACE, TenantWithServices
from tools.chaos.stage import Stage
from tools.chaos.tenant import PORTS

_SHARE = 0.08
_RULES = 6
_LIST = "firewall_rules"
_DIRECTIONS = {"inport": "ingress_firewall_policy_id", "outport": "egress_firewall_policy_id"}
_ACTIONS = {"allow": "allow-stateless", "deny": "drop", "reject": "reject"}


class TenantWithFirewall(TenantWithServices):
    def __init__(self, stage: Stage, seed: str) -> None:
        super().__init__(stage, seed)
        self.ledger |= {RULES: {}, POLICIES: {}, GROUPS: {}}
        self._asked_for: set[tuple[tuple[str, str], ...]] = set()

    def step(self) -> None:
        if self._rng.random() >= _SHARE:
            super().step()
            return
        if self.ledger[GROUPS]:
            self._change_firewall()
        else:
            self._build_firewall()
        self._asked_for.add(tuple(self._acls()))

    def check_firewall(self, auditor: Auditor) -> Iterator[Violation]:
        """A state between two that were asked for could be more open than both."""
        for id_ in self.ledger[GROUPS]:
            for state in auditor.firewalls["pg_" + id_.replace("-", "_")] - self._asked_for:
                yield Violation("open firewall", f"nobody has asked group {id_} for {state}")

    def _build_firewall(self) -> None:
        for _ in range(_RULES):
            self._create(RULES, protocol="tcp", **self._match())
        ids = (self._create(POLICIES, firewall_rules=self._some_rules()) for _ in _DIRECTIONS)
        self._create(GROUPS, **dict(zip(_DIRECTIONS.values(), ids, strict=True)))

    def _change_firewall(self) -> None:
        roll, group_id = self._rng.random(), self._any(GROUPS)
        if roll < 0.25:
            self._set(RULES, self._any(RULES), **self._match())
        elif roll < 0.45:
            self._set(POLICIES, self._any(POLICIES), firewall_rules=self._some_rules())
        elif roll < 0.75:
            self._insert_or_remove(self._any(POLICIES), self._any(RULES))
        elif roll < 0.85:
            self._set(
                GROUPS, group_id, **{name: self._any(POLICIES) for name in _DIRECTIONS.values()}
            )
        else:
            # They are not in the ledger, since an interface leaves the group when it is removed.
            ports = [port["id"] for port in self.api.list(PORTS, f"device_owner={INTERFACE}")]
            self.api.update(GROUPS, group_id, {"ports": ports})
            self.done[f"updates of {GROUPS}"] += 1

    def _insert_or_remove(self, policy_id: str, rule_id: str) -> None:
        listed, path = self.ledger[POLICIES][policy_id][_LIST], f"{POLICIES}/{policy_id}"
        verb = "remove" if rule_id in listed else "insert"
        wanted = (
            [id_ for id_ in listed if id_ != rule_id] if rule_id in listed else [rule_id, *listed]
        )
        self.api.act(
            "PUT",
            f"{path}/{verb}_rule",
            {"firewall_rule_id": rule_id},
            lambda: self.api.get(path)[_LIST] == wanted,
        )
        self.ledger[POLICIES][policy_id][_LIST] = wanted
        self.done[f"updates of {POLICIES}"] += 1

    def _match(self) -> Json:
        return {
            "action": self._rng.choice([*_ACTIONS]),
            "destination_port": str(self._rng.randrange(1, 9)),
        }

    def _some_rules(self) -> list[str]:
        return self._rng.sample([*self.ledger[RULES]], self._rng.randrange(_RULES))

    def _acls(self) -> Iterator[tuple[str, str]]:
        (group,) = self.ledger[GROUPS].values()
        for port, name in _DIRECTIONS.items():
            for rule in map(self.ledger[RULES].get, self.ledger[POLICIES][group[name]][_LIST]):
                match = f"{port} == @group && ip4 && tcp && tcp.dst == {rule['destination_port']}"
                yield _ACTIONS[rule["action"]], match
            yield from (("drop", f"{port} == @group && ip{version}") for version in (4, 6))
