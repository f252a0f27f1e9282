"""Listens to what a worker in this process asks of its SQLite database."""

import sqlalchemy as sa


def listen(database, hear):
    """Before its first transaction."""

    def note(statement):
        if not statement.startswith(("BEGIN", "COMMIT", "ROLLBACK", "PRAGMA")):
            hear(" ".join(statement.split()))

    for engine in (database.reader, database.writer):
        sa.event.listen(engine, "connect", lambda driver, _: driver.set_trace_callback(note))
