"""Column types that behave alike on every database. Migrations use them too: never change one."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

# SQLite counts only a plain INTEGER key up by itself.
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def text(length: int) -> sa.types.TypeEngine[Any]:
    """Compared and sorted by code point, with room for any Unicode character."""
    return (
        sa.String(length)
        .with_variant(sa.String(length, collation="C"), "postgresql")
        .with_variant(
            mysql.VARCHAR(length, charset="utf8mb4", collation="utf8mb4_bin"), "mysql", "mariadb"
        )
    )
