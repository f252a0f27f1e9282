"""Replays NB's transactions, and looks for a secured port outside default-deny after each one.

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
    "Port_Group": {"name": "", "ports": frozenset(), "acls": frozenset()},
    "ACL": {"direction": "", "match": "", "action": ""},
}


class Auditor:
    def __init__(self, transactions: Iterable[Transaction]) -> None:
        self._tables: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in _EMPTY}
        self.states = 0
        # For each port, the first state in which it was open.
        self.exposed: dict[str, int] = {}
        for transaction in transactions:
            self._apply(transaction)
            self.states += 1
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
                for column in changes.keys() & row.keys():
                    value = changes[column]
                    if isinstance(row[column], frozenset):
                        value = _set(value)
                        value ^= row[column] if transaction.get("_is_diff") else frozenset()
                    row[column] = value

    def _denied(self) -> frozenset[str]:
        acls = self._tables["ACL"]
        for group in self._tables["Port_Group"].values():
            if group["name"] == _DROP_GROUP:
                held = {tuple(acls[uuid].values()) for uuid in group["acls"] if uuid in acls}
                return group["ports"] if held >= _DROPS else frozenset()
        return frozenset()

    def _open_ports(self) -> set[str]:
        ports, groups = self._tables["Logical_Switch_Port"], self._tables["Port_Group"].values()
        secured = {uuid for uuid, port in ports.items() if port["port_security"]}
        secured.update(*(group["ports"] for group in groups if group["name"].startswith("pg_")))
        return self._names(secured - self._denied())

    def _names(self, uuids: Iterable[str]) -> set[str]:
        ports = self._tables["Logical_Switch_Port"]
        return {ports[uuid]["name"] for uuid in uuids if uuid in ports}


def _set(datum: Any) -> frozenset[str]:
    atoms = datum[1] if isinstance(datum, list) and datum[0] == "set" else [datum]
    return frozenset(atom[1] if isinstance(atom, list) else atom for atom in atoms)
