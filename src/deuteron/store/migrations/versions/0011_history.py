"""Adds the history, the former holders of addresses, and idempotency keys."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import SERIAL, text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "history",
        sa.Column("id", SERIAL, nullable=False, autoincrement=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("action", text(64), nullable=False),
        sa.Column("kind", text(64), nullable=False),
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("parent_id", text(36)),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("deleted_name", text(255)),
        sa.Column("actor", sa.JSON(), nullable=False),
        sa.Column("old_values", sa.JSON(), nullable=False),
        sa.Column("new_values", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_history"),
    )
    for name in ("resource_id", "project_id"):
        op.create_index(f"ix_history_{name}", "history", [name, "id"])
    for name, more in (("parent_id", ()), ("deleted_name", ("project_id", "kind", "resource_id"))):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"ix_history_{name}",
            "history",
            [name, "id", *more],
            sqlite_where=is_set,
            postgresql_where=is_set,
        )
    op.create_table(
        "past_addresses",
        sa.Column("id", SERIAL, nullable=False, autoincrement=True),
        sa.Column("address", text(43), nullable=False),
        sa.Column("held_since", sa.Double(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("subnet_id", text(36)),
        sa.PrimaryKeyConstraint("id", name="pk_past_addresses"),
    )
    op.create_index(
        "ix_past_addresses_address", "past_addresses", ["address", "held_until", "held_since"]
    )
    op.add_column("port_addresses", sa.Column("held_since", sa.Double()))
    op.create_table(
        "idempotency_keys",
        sa.Column("id", text(64), nullable=False),
        sa.Column("request", text(64), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("reply", sa.JSON(), nullable=False),
        sa.Column("marked", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_idempotency_keys"),
    )
    op.create_index("ix_idempotency_keys_created_at", "idempotency_keys", ["created_at"])
