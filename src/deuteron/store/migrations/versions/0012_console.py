"""Adds the indexes that find the latest boots and the failed bindings."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_index("ix_ports_boots", "ports", ["status", "bound_at"])
    op.create_index("ix_ports_vif_type", "ports", ["vif_type"])
