"""Column types that behave alike on every database. Migrations use them too: never change one."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

# SQLite counts only a plain INTEGER key up by itself.
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def text(length: int) -> sa.types.TypeEngine[Any]:
    """Compared and sorted by code point, with room for any Unicode character."""
    return (
        sa.String(length)
        .with_variant(sa.String(length, collation="C"), "postgresql")
        .with_variant(_ExactVarchar(length), "mysql")
    )


def exact_collation(is_mariadb: bool) -> str:
    """utf8mb4_bin, which both servers have, would ignore trailing spaces."""
    return "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"


class _ExactVarchar(sa.VARCHAR):
    """Its collation is known only once the server has said what it is."""


@compiles(_ExactVarchar)
def _declare(type_: _ExactVarchar, compiler: Any, **_: Any) -> str:
    collation = exact_collation(compiler.dialect.is_mariadb)
    return f"VARCHAR({type_.length}) CHARACTER SET utf8mb4 COLLATE {collation}"


@compiles(sa.JSON, "mysql")
def _declare_json(_type: sa.JSON, compiler: Any, **_: Any) -> str:
    """MariaDB's JSON is text. MySQL's rounds large integers, reorders keys, and must fit into the
    sort buffer whenever its row is sorted."""
    return "JSON" if compiler.dialect.is_mariadb else "LONGTEXT CHARACTER SET utf8mb4"
