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

# The agents that SB has shown, since it forgets a host that stops.
ovn_agents = sa.Table(
    "ovn_agents",
    metadata,
    column("id", NAME, primary_key=True),
    # The UUID of the `Chassis_Private` row in which it was last seen.
    column("registration", ID),
    # The row stays, so that a worker which still sees that registration does not bring it back.
    column("is_deleted", Boolean),
    column("last_shown", JSON),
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
