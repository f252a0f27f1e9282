import pytest

from deuteron.lab.cloud import Lab
from harness.sql_servers import SQL_SERVERS
from harness.watch import watched
from tests.databases.servers import each

UNLIMITED = ("network", "subnet", "port", "security_group", "security_group_rule", "rbac_policy")


@pytest.fixture(scope="package", params=each(*SQL_SERVERS))
def sql(request):
    with SQL_SERVERS[request.param]() as server:
        yield server


@pytest.fixture(scope="package")
def _lab_on_sql(sql):
    url = sql.new_database()
    # As in most of Neutron's files.
    url += "&charset=utf8" if url.startswith("mysql") else ""
    config = {
        "DEFAULT": {"api_workers": 4},
        "database": {"connection": url},
        "quotas": {f"quota_{name}": -1 for name in UNLIMITED},
    }
    with Lab() as lab:
        lab.start_server(config)
        yield lab


@pytest.fixture
def lab(_lab_on_sql, request):
    """Four workers, on each database in turn."""
    with watched(_lab_on_sql, request):
        yield _lab_on_sql
