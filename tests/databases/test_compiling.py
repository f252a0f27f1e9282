"""Statements are compiled by our own means, and on MySQL into another form."""

import importlib
import pkgutil
from contextlib import closing

import sqlalchemy as sa

import deuteron
from deuteron.core.db import schema, statements
from deuteron.core.db.engines import create_engine
from deuteron.core.db.executor import Executor
from deuteron.core.db.pipeline import Connection
from deuteron.core.db.transaction import Tx


def kept_queries():
    for found in pkgutil.walk_packages(deuteron.__path__, "deuteron."):
        layer = found.name.split(".")[1]
        if layer in ("core", "features", "integrations", "diagnostics"):
            module = importlib.import_module(found.name)
            for name, value in vars(module).items():
                if isinstance(value, sa.Select | sa.CompoundSelect):
                    yield f"{found.name}.{name}", value


def stand_in(parameter):
    value = "1" if isinstance(parameter.type, sa.String) else 1
    return [value] * 3 if parameter.expanding else value


def sources(sql):
    return sql.count("FROM "), sql.count(" JOIN ")


def test_every_query_runs_and_reads_the_tables_that_sqlalchemy_would(sql):
    engine, queries = create_engine(sql.new_database(), writes=True), dict(kept_queries())
    schema.upgrade(engine)
    assert len(queries) > 50
    with closing(Connection(engine)) as line:
        for name, query in queries.items():
            plain = query.compile(engine)
            params = {key: stand_in(each) for key, each in plain.binds.items() if each.required}
            ours = statements.compiled(engine.dialect, query, params).sql
            assert sources(ours) == sources(str(plain)), name
            widths = {len(row) for row in Tx(Executor(line)).all(query, **params)}
            assert widths <= {len(query.selected_columns)}, name
    engine.dispose()
