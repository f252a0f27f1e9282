"""Only adds, so that servers of the first release go on running."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _store_json_as_text_on_mysql()
    op.create_table(
        "ovn_agents",
        sa.Column("id", text(255), nullable=False),
        sa.Column("registration", text(36), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.Column("last_shown", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ovn_agents"),
    )


def _store_json_as_text_on_mysql() -> None:
    """The first release could create its tables on MySQL, but not serve from them."""
    connection = op.get_bind()
    if connection.dialect.name == "mysql":
        native = sa.text(
            "SELECT table_name, column_name, is_nullable FROM information_schema.columns"
            " WHERE table_schema = DATABASE() AND data_type = 'json'"
        )
        for table, column, is_nullable in connection.execute(native).all():
            op.alter_column(table, column, type_=sa.JSON(), existing_nullable=is_nullable == "YES")
