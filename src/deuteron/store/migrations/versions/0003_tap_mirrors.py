"""Adds tap mirrors."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "tap_mirrors",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("short_id", text(64), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("remote_port_id", text(36)),
        sa.Column("remote_ip", text(43)),
        sa.Column("mirror_type", text(64), nullable=False),
        sa.Column("directions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tap_mirrors"),
        sa.UniqueConstraint("short_id", name="uq_tap_mirrors_short_id"),
        *(
            sa.ForeignKeyConstraint(
                [column], ["ports.id"], name=f"fk_tap_mirrors_{column}", ondelete="CASCADE"
            )
            for column in ("port_id", "remote_port_id")
        ),
    )
    for column in ("project_id", "port_id", "remote_port_id"):
        op.create_index(f"ix_tap_mirrors_{column}", "tap_mirrors", [column])
