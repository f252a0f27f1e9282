"""The parity scenarios, which `tests/parity` plays on SQLite."""

import pytest

from harness.parity.scenarios import assert_as_recorded
from harness.sql_servers import SQL_SERVERS
from tests.databases.servers import each


@pytest.fixture(scope="module", params=each("mariadb", "mysql", "postgresql", "pgbouncer"))
def server(request):
    with SQL_SERVERS[request.param]() as server:
        yield server


@pytest.mark.warns("Refusing to bind")
@pytest.mark.parametrize("name", [pytest.param("core", marks=pytest.mark.thorough), "routing"])
def test_replies_and_rows_equal_those_recorded_from_neutron(server, name, own_lab):
    assert_as_recorded(own_lab, name, {"database": {"connection": server.new_database()}})
