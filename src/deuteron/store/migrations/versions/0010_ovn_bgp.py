"""Adds what `ovn-bgp` stores."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "ovn_bgp_routers",
        sa.Column("chassis", text(255), nullable=False),
        sa.PrimaryKeyConstraint("chassis", name="pk_ovn_bgp_routers"),
    )
    op.create_table(
        "ovn_bgp_links",
        sa.Column("name", text(255), nullable=False),
        sa.Column("chassis", text(255), nullable=False),
        sa.Column("bridge", text(64), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_ovn_bgp_links"),
    )
    op.create_index("ix_ovn_bgp_links_chassis", "ovn_bgp_links", ["chassis"])
    op.add_column(
        "subnets", sa.Column("leak_routes", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_subnets_leak_routes", "subnets", ["leak_routes"])
