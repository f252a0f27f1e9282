"""Replays NB's transactions, and looks for a secured port outside default-deny after each one.

It also notes every state of each firewall group, for those who know which ones were asked for.
It shares no code with the product.
"""

from collections.abc import Iterable
from typing import Any

from harness.raft_log import Transaction

_DROP_GROUP = "neutron_pg_drop"
_DROPS = {
    ("from-lport", f"inport == @{_DROP_GROUP} && ip", "drop"),
    ("to-lport", f"outport == @{_DROP_GROUP} && ip", "drop"),
}
_EMPTY: dict[str, dict[str, Any]] = {
    "Logical_Switch_Port": {"name": "", "port_security": frozenset()},
    "Port_Group": {"name": "", "ports": frozenset(), "acls": frozenset(), "is_firewall": False},
    "ACL": {"direction": "", "match": "", "action": "", "priority": 0},
}


class Auditor:
    def __init__(self, transactions: Iterable[Transaction]) -> None:
        self._tables: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in _EMPTY}
        self.states = 0
        # For each port, the first state in which it was open.
        self.exposed: dict[str, int] = {}
        # By port group, each state: its ACLs as their action and match, in the order that counts.
        self.firewalls: dict[str, set[tuple[tuple[str, str], ...]]] = {}
        for transaction in transactions:
            self._apply(transaction)
            self.states += 1
            if transaction.keys() & {"ACL", "Port_Group"}:
                self._note_firewalls()
            for name in self._open_ports():
                self.exposed.setdefault(name, self.states)

    def denied(self) -> set[str]:
        """The ports under default-deny, after the last transaction."""
        return self._names(self._denied())

    def _apply(self, transaction: Transaction) -> None:
        for table, rows in self._tables.items():
            for uuid, changes in transaction.get(table, {}).items():
                if changes is None:
                    rows.pop(uuid, None)
                    continue
                row = rows.setdefault(uuid, dict(_EMPTY[table]))
                if table == "Port_Group" and "firewall_group_id" in str(
                    changes.get("external_ids")
                ):
                    row["is_firewall"] = True
                for column in changes.keys() & row.keys():
                    value = changes[column]
                    if isinstance(row[column], frozenset):
                        value = _set(value)
                        value ^= row[column] if transaction.get("_is_diff") else frozenset()
                    row[column] = value

    def _note_firewalls(self) -> None:
        acls, groups = self._tables["ACL"], self._tables["Port_Group"].values()
        now = {group["name"]: group["acls"] for group in groups if group["is_firewall"]}
        for name in {*now, *self.firewalls}:
            held = sorted(
                (acls[uuid] for uuid in now.get(name, ()) if uuid in acls),
                key=lambda acl: (acl["direction"], -acl["priority"], acl["match"]),
            )
            state = tuple((acl["action"], acl["match"].replace(name, "group")) for acl in held)
            self.firewalls.setdefault(name, set()).add(state)

    def _denied(self) -> frozenset[str]:
        acls = self._tables["ACL"]
        for group in self._tables["Port_Group"].values():
            if group["name"] == _DROP_GROUP:
                held = {tuple(acls[uuid].values())[:3] for uuid in group["acls"] if uuid in acls}
                return group["ports"] if held >= _DROPS else frozenset()
        return frozenset()

    def _open_ports(self) -> set[str]:
        ports, groups = self._tables["Logical_Switch_Port"], self._tables["Port_Group"].values()
        secured = {uuid for uuid, port in ports.items() if port["port_security"]}
        secured.update(
            *(
                group["ports"]
                for group in groups
                if group["name"].startswith("pg_") and not group["is_firewall"]
            )
        )
        return self._names(secured - self._denied())

    def _names(self, uuids: Iterable[str]) -> set[str]:
        ports = self._tables["Logical_Switch_Port"]
        return {ports[uuid]["name"] for uuid in uuids if uuid in ports}


def _set(datum: Any) -> frozenset[str]:
    atoms = datum[1] if isinstance(datum, list) and datum[0] == "set" else [datum]
    return frozenset(atom[1] if isinstance(atom, list) else atom for atom in atoms)
