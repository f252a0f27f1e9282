"""The options of the SQL database, under oslo.db's names."""

from dataclasses import dataclass

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class Database:
    connection: str = option("database", p.database_url, "")
    """The URL of Deuteron's own SQL database. It is required, and cannot be Neutron's database."""
    connection_parameters: str = option("database", str, "")
    """More parameters for the URL in `connection`, as in `name=value&name=value`."""
    connection_recycle_time: int = option("database", p.integer(-1), 3600)
    """The age in seconds at which a connection is replaced. With -1, it never is."""
    max_pool_size: int = option("database", p.integer(0), 0)
    """How many connections a worker keeps open. Half are for reading and half for writing, so it
    keeps at least 2. With 0, it keeps all that it opens, which is at most 12."""
    max_overflow: int = option("database", p.integer(-1), 50)
    """How many connections a worker may open beyond `max_pool_size`; -1 sets no limit. A worker
    never has more than 12 in all."""
    pool_timeout: int | None = option("database", p.integer(0), None)
    """Seconds that a request waits for a free connection before it gets 503. Without it, there is
    no limit."""
    max_retries: int = option("database", p.integer(-1), -1)
    """A starting server waits for SQL for this many times `retry_interval`, and then exits. With
    -1, it waits without end."""
    retry_interval: int = option("database", p.integer(0), 10)
    """The seconds of waiting that each of `max_retries` stands for. The attempts themselves are at
    most a second apart."""


def read_database(files: ConfigFiles) -> Database:
    database = files.read(Database)
    if not database.connection:
        reason = "is required, for example sqlite:////var/lib/deuteron/deuteron.db"
        raise files.refusal("database", "connection", reason)
    return database
