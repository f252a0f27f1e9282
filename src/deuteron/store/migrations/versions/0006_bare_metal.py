"""Adds Ironic's nodes, and the ports of physical switches."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "bare_metal_nodes",
        sa.Column("id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("configurations", sa.JSON(), nullable=False),
        sa.Column("description", text(255)),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_bare_metal_nodes"),
        sa.UniqueConstraint("host", name="uq_bare_metal_nodes_host"),
    )
    op.create_table(
        "switch_links",
        sa.Column("id", text(36), nullable=False),
        sa.Column("switch", text(255), nullable=False),
        sa.Column("name", text(64), nullable=False),
        sa.Column("port_id", text(36)),
        sa.Column("wanted", sa.JSON()),
        sa.Column("confirmed", sa.JSON()),
        sa.Column("attempted", sa.JSON(), nullable=False),
        sa.Column("fault", text(255)),
        sa.PrimaryKeyConstraint("id", name="pk_switch_links"),
        sa.UniqueConstraint("switch", "name", name="uq_switch_links_switch"),
    )
    op.create_index("ix_switch_links_port_id", "switch_links", ["port_id"])
