"""During a rolling upgrade, the older release must leave the rows to the newer."""

import pytest

from deuteron.core.config.feature_options import Options, RowSettings, row_settings
from deuteron.core.db import schema
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.tables import SharedSettings
from deuteron.core.errors import CannotStart
from deuteron.core.keys import CLOUD
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.reconcile import shared_settings, targets
from deuteron.core.reconcile.northbound import Northbound
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.registry import REGISTRY


def test_it_computes_no_rows_and_keeps_the_newer_settings(sql):
    engine = create_engine(sql.new_database(), writes=True)
    schema.upgrade(engine)
    settings = row_settings(each.group() for each in REGISTRY.all(Options))
    keys = [CLOUD, NETWORK_KEY.key("any")]

    def run(work):
        return transact(engine, work).result

    def load():
        return run(lambda tx: targets.load(tx, Northbound(REGISTRY), keys))

    assert run(lambda tx: shared_settings.publish(tx, settings, 1))
    assert list(load().targets) == [CLOUD]

    newer = SharedSettings.table.update().values(projection_version=PROJECTION_VERSION + 1)
    run(lambda tx: tx.run(newer))
    assert not run(lambda tx: shared_settings.publish(tx, RowSettings({"dns_domain": "older"}), 2))
    with pytest.raises(shared_settings.Outdated):
        load()

    with engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE networks RENAME COLUMN mtu TO renamed")
    with pytest.raises(shared_settings.Outdated):
        load()
    engine.dispose()


def test_it_runs_on_a_newer_schema_until_that_drops_what_it_needs(sql):
    engine = create_engine(sql.new_database(), writes=True)
    schema.upgrade(engine)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '0900'")
    schema.upgrade(engine)
    schema.require_current(engine)
    transact(engine, lambda tx: tx.insert(SharedSettings(name="schema", body={"oldest": "0899"})))
    with pytest.raises(CannotStart, match="needs a newer release"):
        schema.require_current(engine)
    engine.dispose()
