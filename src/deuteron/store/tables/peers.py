"""What we keep about other services."""

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Double

from deuteron.store.tables.parts import ID, NAME, column, metadata

# SR-IOV agents, which report over the bus.
nic_agents = sa.Table(
    "nic_agents",
    metadata,
    column("id", ID, primary_key=True),
    column("host", NAME, unique=True),
    column("configurations", JSON),
    column("description", NAME, null=True),
    column("admin_state_up", Boolean),
    column("created_at", Double),
    column("started_at", Double),
    column("heard_at", Double),
)

# Those that we have put into Placement. No other is ever taken out.
reported_providers = sa.Table(
    "reported_providers",
    metadata,
    column("id", ID, primary_key=True),
    column("name", NAME),
    # The chassis or agent that asked for it. Empty for a segment.
    column("source", NAME),
)
