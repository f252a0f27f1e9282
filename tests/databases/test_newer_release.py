"""During a rolling upgrade, the older release must leave the rows to the newer."""

import pytest

from deuteron.config.settings import RowSettings
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ovn import published, targets
from deuteron.ovn.projections import Foreign
from deuteron.ovn.rows.row import PROJECTION_VERSION
from deuteron.store import schema
from deuteron.store.database import transact
from deuteron.store.engines import create_engine
from deuteron.store.tables import published_settings


def test_it_computes_no_rows_and_keeps_the_newer_settings(sql):
    engine = create_engine(sql.new_database(), writes=True)
    schema.upgrade(engine)
    keys = [GLOBAL_KEY, Key(KeyKind.NETWORK, "any")]

    def run(work):
        return transact(engine, work).result

    def load():
        return run(lambda tx: targets.load(tx, keys, Foreign(())))

    assert run(lambda tx: published.publish(tx, RowSettings(), 1))
    assert list(load().targets) == [GLOBAL_KEY]

    newer = published_settings.update().values(projection_version=PROJECTION_VERSION + 1)
    run(lambda tx: tx.run(newer))
    assert not run(lambda tx: published.publish(tx, RowSettings(dns_domain="older"), 2))
    with pytest.raises(published.Outdated):
        load()

    with engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE networks RENAME COLUMN mtu TO renamed")
    with pytest.raises(published.Outdated):
        load()
    engine.dispose()
