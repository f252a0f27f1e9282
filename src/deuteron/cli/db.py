"""Creates or upgrades the tables."""

from argparse import Namespace

from deuteron.core.config.load import database_settings
from deuteron.core.db import schema
from deuteron.core.db.engines import create_engine


def upgrade(args: Namespace) -> int:
    engine = create_engine(database_settings(args.sources), writes=True)
    try:
        schema.upgrade(engine)
    finally:
        engine.dispose()
    print(f"The database is at schema {schema.HEAD}.")
    return 0
