"""A port's small child tables as columns of its own row, which saves a statement for each.

Their values are ids and addresses, so none holds a comma or a space.
"""

from typing import Any

import sqlalchemy as sa

from deuteron.features.ports.tables import AddressPair, Port
from deuteron.features.security_groups.tables import PortSecurityGroup
from deuteron.features.subnets.tables import PortAddress


def _joined(table: sa.Table, *names: str) -> sa.ColumnElement[Any]:
    child = table.alias()
    first, *others = (child.c[name] for name in names)
    entry: sa.ColumnElement[Any] = first
    for other in others:
        entry = entry + sa.literal_column("' '", sa.String) + other
    joined = sa.select(sa.func.aggregate_strings(entry, ","))
    return joined.where(child.c.port_id == Port.id).scalar_subquery()


ADDRESSES = _joined(PortAddress.table, "ip_address", "subnet_id")
GROUPS = _joined(PortSecurityGroup.table, "security_group_id")
PAIRS = _joined(AddressPair.table, "mac_address", "ip_address")


def addresses(joined: str | None) -> list[list[str]]:
    """Each address and its subnet's id, in Neutron's order: as text."""
    return pairs(joined)


def groups(joined: str | None) -> list[str]:
    return sorted(joined.split(",")) if joined else []


def pairs(joined: str | None) -> list[list[str]]:
    return [entry.split(" ") for entry in sorted(joined.split(","))] if joined else []
