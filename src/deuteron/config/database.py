"""The options of the SQL database."""

from dataclasses import dataclass

from deuteron.config import parsers as p
from deuteron.config.files import ConfigFiles
from deuteron.config.options import option


@dataclass(frozen=True)
class Database:
    connection: str = option("database", p.database_url, "")


def read_database(files: ConfigFiles) -> Database:
    database = files.read(Database)
    if not database.connection:
        reason = "is required, for example sqlite:////var/lib/deuteron/deuteron.db"
        raise files.refusal("database", "connection", reason)
    return database
