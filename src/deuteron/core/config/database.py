"""The options of the SQL database, under oslo.db's names."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class Database:
    connection: str = option("database", p.database_url, "")
    connection_parameters: str = option("database", str, "")
    # -1: never.
    connection_recycle_time: int = option("database", p.integer(-1), 3600)
    # 0: no limit.
    max_pool_size: int = option("database", p.integer(0), 0)
    # -1: no limit.
    max_overflow: int = option("database", p.integer(-1), 50)
    pool_timeout: int | None = option("database", p.integer(0), None)
    # -1: no limit.
    max_retries: int = option("database", p.integer(-1), -1)
    retry_interval: int = option("database", p.integer(0), 10)


def read_database(files: ConfigFiles) -> Database:
    database = files.read(Database)
    if not database.connection:
        reason = "is required, for example sqlite:////var/lib/deuteron/deuteron.db"
        raise files.refusal("database", "connection", reason)
    return database
