"""What the workers keep for themselves."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Double, Integer

from deuteron.store.columns import SERIAL, text
from deuteron.store.tables.parts import ID, NAME, WORD, column, metadata

quotas = sa.Table(
    "quotas",
    metadata,
    column("project_id", NAME, primary_key=True),
    column("resource", WORD, primary_key=True),
    column("used", BigInteger),
    # Null: the configured default.
    column("own_limit", BigInteger, null=True),
)

locks = sa.Table(
    "locks", metadata, column("name", NAME, primary_key=True), column("turn", BigInteger)
)

# One row for each key, kept after its resource is gone.
generations = sa.Table(
    "generations",
    metadata,
    column("name", text(128), primary_key=True),
    column("wanted", BigInteger),
    column("applied", BigInteger),
    column("applied_at", Double, null=True),
    # Null exactly when `applied` has caught up.
    column("pending_since", Double, null=True, index=True),
    # Since when it has been a tombstone.
    column("gone_since", Double, null=True, index=True),
    # Since when NB has been known to hold a later state of it than SQL does.
    column("frozen_since", Double, null=True, index=True),
)

# One row. See `ovn/lineage.py`.
lineage = sa.Table(
    "lineage",
    metadata,
    column("id", ID, primary_key=True),
    column("clock", BigInteger),
    column("examined", NAME, null=True),
    # What NB held when the cloud was adopted.
    column("inheritance", JSON, null=True),
)

# Each resource as it was adopted. See `ops/adopt/changes.py`.
adopted = sa.Table(
    "adopted",
    metadata,
    column("collection", WORD, primary_key=True),
    column("id", NAME, primary_key=True),
    column("name", NAME),
    column("digests", JSON),
)

# The running workers. See `cluster/ring.py`.
nodes = sa.Table(
    "nodes",
    metadata,
    column("id", ID, primary_key=True),
    column("host", NAME),
    column("pid", Integer),
    column("roles", JSON),
    column("beat_at", Double),
)

outbox = sa.Table(
    "outbox",
    metadata,
    column("id", SERIAL, primary_key=True, autoincrement=True),
    column("peer", WORD),
    # Messages with the same subject leave in order.
    column("subject", NAME, index=True),
    column("body", JSON),
    column("created_at", Double),
    column("attempts", Integer),
    # The end of a sender's lease, or of the pause after a failure.
    column("held_until", Double),
    column("holder", ID, null=True, index=True),
)

published_settings = sa.Table(
    "published_settings",
    metadata,
    column("name", WORD, primary_key=True),
    column("projection_version", Integer),
    column("saved_at", Double),
    column("body", JSON),
)
# The name in `published_settings` of those that shape NB's rows.
ROW_SETTINGS = "rows"
