import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, Column, IdentifiedRow, column, json_object, primary_id
from deuteron.core.json import Json


class OvnAgent(IdentifiedRow, table="ovn_agents"):
    """An agent that SB has shown. SB itself forgets a host that stops."""

    id: Column[str] = column(NAME, primary_key=True)
    # The UUID of the `Chassis_Private` row in which it was last seen.
    registration: Column[str] = column(ID)
    # The row stays, so that a worker which still sees that registration does not bring it back.
    is_deleted: Column[bool] = column(sa.Boolean)
    last_shown: Column[Json] = json_object()


class ReportingAgent(IdentifiedRow):
    """What is known of an agent that reports over the bus. Each type has a table."""

    id: Column[str] = primary_id()
    host: Column[str] = column(NAME, unique=True)
    configurations: Column[Json] = json_object()
    description: Column[str | None] = column(NAME, null=True)
    admin_state_up: Column[bool] = column(sa.Boolean)
    created_at: Column[float] = column(sa.Double)
    started_at: Column[float] = column(sa.Double)
    heard_at: Column[float] = column(sa.Double)
