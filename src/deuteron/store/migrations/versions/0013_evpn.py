"""Adds routers' VNIs."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "evpn_routers",
        sa.Column("id", text(36), nullable=False),
        sa.Column("router_id", text(36), nullable=False),
        sa.Column("vni", sa.Integer(), nullable=False),
        sa.Column("vlan", sa.Integer(), nullable=False),
        sa.Column("mac", text(17), nullable=False),
        sa.Column("chassis", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_evpn_routers"),
        _follows("evpn_routers", "router_id", "routers"),
        *(
            sa.UniqueConstraint(column, name=f"uq_evpn_routers_{column}")
            for column in ("router_id", "vni", "vlan")
        ),
    )
    op.create_table(
        "evpn_interfaces",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.PrimaryKeyConstraint("port_id", name="pk_evpn_interfaces"),
        sa.UniqueConstraint("network_id", name="uq_evpn_interfaces_network_id"),
        _follows("evpn_interfaces", "port_id", "ports"),
        _follows("evpn_interfaces", "network_id", "networks"),
    )


def _follows(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")
