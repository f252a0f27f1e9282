import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, WORD, Column, StandardRow, column, primary_id, tag_table
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import PortId, TrunkId

SUBPORT_OWNER = "trunk:subport"


class Trunk(StandardRow, table="trunks"):
    """Its ports name it in their own rows."""

    id: Column[TrunkId] = primary_id()
    name: Column[str] = column(NAME)
    admin_state_up: Column[bool] = column(sa.Boolean)
    status: Column[str] = column(WORD)
    port_id: Column[PortId] = column(ID, unique=True)


TRUNK = Kind(
    "trunk",
    Trunk.id,
    ("TrunkNotFound", "Trunk {id} could not be found."),
    is_own(Trunk),
    tags=tag_table(Trunk),
)
