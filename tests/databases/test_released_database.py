"""A database that the first release wrote, with every feature in use.

To make one for a later release, fill its server with `harness.full_cloud`, and dump it as SQL.
"""

import gzip
import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from deuteron.core.config.feature_options import Options, row_settings
from deuteron.core.db import pending, schema
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.reconcile import shared_settings, targets
from deuteron.core.reconcile.northbound import Northbound
from deuteron.registry import REGISTRY

# Never change one. Raise PROJECTION_VERSION, and add the new digest.
DIGESTS = {2: "d8720643de5c1f27"}


def test_it_opens_and_its_rows_change_only_with_the_projection_version(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        dump = Path(__file__).with_name("schema-0001.sql.gz").read_bytes()
        connection.executescript(gzip.decompress(dump).decode())
    schema.upgrade(engine := create_engine(f"sqlite:///{tmp_path}/db", writes=True))

    def project(tx):
        defaults = row_settings(each.group() for each in REGISTRY.all(Options))
        # As with older files, which leave the stored values as they are.
        shared_settings.publish(tx, defaults, 0)
        return targets.load(tx, Northbound(REGISTRY), pending.all_keys(tx))

    snapshot = transact(engine, project).result
    engine.dispose()
    assert snapshot.failures == {}
    rows = sorted(
        json.dumps([row.id, row.columns, sorted(row.member_of)], sort_keys=True, default=sorted)
        for target in snapshot.targets.values()
        for row in target.rows
    )
    assert len(rows) > 150
    assert hashlib.sha256("".join(rows).encode()).hexdigest()[:16] == DIGESTS[PROJECTION_VERSION]
