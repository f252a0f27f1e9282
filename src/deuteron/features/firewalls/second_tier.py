"""Lets security groups judge what a firewall has allowed on a server's port.

OVN tries ACLs tier by tier, and the action `pass` leaves a packet to the next tier. All other ACLs
are in the first, as Neutron writes them, and a firewall outranks them there. So those that concern
its ports have a copy in the second. Moving them instead could not be done in one transaction.

A packet that matches nothing in the second tier is let through, so default deny must be there
first. Its copies come with a port group that each such port joins, and they never go again.
A missing copy of any other ACL only lets less through.
"""

from collections.abc import Iterator, Sequence

from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import CLOUD, Key, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.capabilities import Capability
from deuteron.core.ovn.ownership import Owned
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row

TIERS = Capability("ACL tiers", nb_tables.ACL, "tier")
PORT_GROUP = RowId(nb_tables.PORT_GROUP, CLOUD, "firewalled")

_PORT_GROUP_NAME = "deuteron_firewalled_servers"
_ORIGINAL = "deuteron:copy_of"


def global_rows(_state: None, _extra: None, _settings: RowSettings) -> list[DesiredRow]:
    return [DesiredRow(PORT_GROUP, {"name": _PORT_GROUP_NAME})]


def copies(rows: Sequence[DesiredRow]) -> Iterator[DesiredRow]:
    for row in (row for row in rows if row.id.table == nb_tables.ACL):
        label = f"{row.id.owner} {row.id.part}"
        additions = {"tier": 1, "external_ids": {_ORIGINAL: label}}
        yield DesiredRow(_copy_id(label), row.columns, row.member_of).merged_with(
            DesiredRow(row.id, additions)
        )


def _copy_id(label: str) -> RowId:
    owner, _, part = label.partition(" ")
    return RowId(nb_tables.ACL, Key.parse(owner), f"second tier {part}")


def _identify_copy(row: Row) -> RowId | None:
    return _copy_id(label) if (label := row["external_ids"].get(_ORIGINAL)) else None


OWNERSHIP = (
    Owned(
        nb_tables.PORT_GROUP,
        identify=lambda row: PORT_GROUP if row["name"] == _PORT_GROUP_NAME else None,
    ),
    Owned(
        nb_tables.ACL,
        identify=_identify_copy,
        columns=["tier"],
        optional=["tier"],
        maps={"external_ids": [_ORIGINAL]},
    ),
)
