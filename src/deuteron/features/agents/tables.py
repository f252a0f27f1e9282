import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, Column, IdentifiedRow, column, json_object
from deuteron.core.json import Json


class OvnAgent(IdentifiedRow, table="ovn_agents"):
    """An agent that SB has shown. SB itself forgets a host that stops."""

    id: Column[str] = column(NAME, primary_key=True)
    # The UUID of the `Chassis_Private` row in which it was last seen.
    registration: Column[str] = column(ID)
    # The row stays, so that a worker which still sees that registration does not bring it back.
    is_deleted: Column[bool] = column(sa.Boolean)
    last_shown: Column[Json] = json_object()
