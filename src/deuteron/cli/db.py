"""Creates or upgrades the tables."""

from argparse import Namespace

from deuteron.config.load import database_settings
from deuteron.store import schema
from deuteron.store.engines import create_engine


def upgrade(args: Namespace) -> int:
    engine = create_engine(database_settings(args.sources), writes=True)
    try:
        schema.upgrade(engine)
    finally:
        engine.dispose()
    print(f"The database is at schema {schema.HEAD}.")
    return 0
