import sqlalchemy as sa

from deuteron.core.db.rows import NAME, Column, IdentifiedRow, column, json_object, primary_id
from deuteron.core.json import Json


class NicAgent(IdentifiedRow, table="nic_agents"):
    """An SR-IOV agent, which reports over the bus."""

    id: Column[str] = primary_id()
    host: Column[str] = column(NAME, unique=True)
    configurations: Column[Json] = json_object()
    description: Column[str | None] = column(NAME, null=True)
    admin_state_up: Column[bool] = column(sa.Boolean)
    created_at: Column[float] = column(sa.Double)
    started_at: Column[float] = column(sa.Double)
    heard_at: Column[float] = column(sa.Double)
