"""Adds the jobs for OVN workers, and an index that finds a duplicate rule."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", text(36), nullable=False),
        sa.Column("label", text(64), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("worker", text(36)),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.JSON()),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index(
        "ix_security_group_rules_match",
        "security_group_rules",
        ["security_group_id", "port_range_min", "remote_ip_prefix"],
    )
