"""Only adds, so that servers of the first release go on running."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "ovn_agents",
        sa.Column("id", text(255), nullable=False),
        sa.Column("registration", text(36), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.Column("last_shown", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ovn_agents"),
    )
