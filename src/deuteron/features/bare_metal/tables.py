from typing import Any

import sqlalchemy as sa
from msgspec import Struct, convert

from deuteron.core.db.rows import (
    ID,
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    column,
    json_list,
    primary_id,
)
from deuteron.features.agents.tables import ReportingAgent
from deuteron.features.ids import PortId


class BareMetalNode(ReportingAgent, table="bare_metal_nodes"):
    """ironic-neutron-agent reports each of Ironic's nodes as an agent, with its id as the host."""


class LinkConfig(Struct, frozen=True):
    """How one port of a switch is set up."""

    vlan: int
    is_bond: bool
    mtu: int
    # None: it is no trunk.
    tagged: tuple[int, ...] | None
    # Each of those VLANs, and its network's id.
    networks: tuple[tuple[int, str], ...]


class SwitchLink(
    IdentifiedRow, table="switch_links", constraints=[sa.UniqueConstraint("switch", "name")]
):
    """A port of a physical switch. The row stays until nothing of ours is left on it."""

    id: Column[str] = primary_id()
    switch: Column[str] = column(NAME)
    name: Column[str] = column(WORD)
    # No foreign key: the switch must still be cleared after the port has gone.
    port_id: Column[PortId | None] = column(ID, null=True, index=True)
    wanted: Column[Any] = column(sa.JSON(none_as_null=True), null=True)
    # What the switch is known to have in full.
    confirmed: Column[Any] = column(sa.JSON(none_as_null=True), null=True)
    # All that it may have some of. Each is stored before it is sent, so that a crash hides none.
    attempted: Column[list[Any]] = json_list()
    fault: Column[str | None] = column(NAME, null=True)

    @property
    def is_done(self) -> bool:
        return self.wanted is not None and self.attempted == [self.wanted] == [self.confirmed]

    def configs(self) -> tuple[LinkConfig | None, LinkConfig | None, list[LinkConfig]]:
        """`wanted`, `confirmed` and `attempted`."""
        return (
            convert(self.wanted, LinkConfig | None),
            convert(self.confirmed, LinkConfig | None),
            convert(self.attempted, list[LinkConfig]),
        )
