"""The database server, or Deuteron, dies at a bad moment."""

import http.client
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from deuteron.core.db import schema
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.tables import QuotaUsage
from deuteron.lab.processes import wait_for
from harness.project import Project, addresses, refusal
from harness.sql_servers import SQL_SERVERS, MySql, PostgreSql
from tests.databases.servers import each

# For each server, the transactions that wait for a row.
WAITING = {
    "mariadb": "SHOW GLOBAL STATUS WHERE variable_name = 'Innodb_row_lock_current_waits' AND value",
    "postgresql": "SELECT 1 FROM pg_locks WHERE NOT granted",
}
WAITING["mysqlclient"] = WAITING["mariadb"]
WAITING["mysql"] = "SELECT 1 FROM performance_schema.data_lock_waits"
WAITING["pgbouncer"] = WAITING["postgresql"]


@pytest.fixture(params=each(*WAITING))
def own_sql(request):
    with SQL_SERVERS[request.param]() as server:
        server.has_waiter = lambda: server.execute(WAITING[request.param])
        yield server


@pytest.fixture
def project(own_sql, own_lab):
    own_lab.start_server({"database": {"connection": own_sql.new_database()}})
    with Project(own_lab) as project:
        yield project


@pytest.mark.warns("The database failed", "The database is unavailable", "WARNING psycopg")
def test_a_restart_of_the_database_costs_only_the_requests_meanwhile(own_sql, project):
    network = project.network("10.0.0.0/24")
    ports = [project.port(network)]
    own_sql.stop()
    assert refusal(project.get, "ports").status == 503
    assert refusal(project.port, network).status == 503
    own_sql.start()
    ports.append(project.port(network))
    # This time no request finds out that the pooled connections are dead.
    own_sql.stop()
    own_sql.start()
    ports.append(project.port(network))
    stored = [project.get(f"ports/{port['id']}") for port in ports]
    assert list(map(addresses, stored)) == [["10.0.0.3"], ["10.0.0.4"], ["10.0.0.5"]]


def test_a_worker_killed_within_a_bulk_leaks_nothing(own_sql, project):
    server = project.lab.server
    network, last = project.network("10.0.0.0/28"), project.network()
    before, port = project.get("ports"), {"network_id": network["id"]}
    engine = sa.create_engine(server.config["database"]["connection"], poolclass=sa.NullPool)
    with ThreadPoolExecutor(1) as thread, engine.connect() as blocker:
        # The bulk takes nine addresses, and then waits here.
        blocker.execute(sa.text("UPDATE networks SET name = 'held' WHERE id = :id"), last)
        bulk = {"ports": [*[port] * 9, {"network_id": last["id"]}]}
        sending = thread.submit(project.call, "POST", "ports", bulk)
        wait_for("the bulk to wait", own_sql.has_waiter)
        server.kill()
        assert isinstance(sending.exception(), OSError | http.client.HTTPException)
    server.start()
    assert project.get("ports") == before
    assert len(project.call("POST", "ports", {"ports": [port] * 12})) == 12
    assert refusal(project.port, network).type == "IpAddressGenerationFailure"


def set_read_only(server, value):
    if isinstance(server := getattr(server, "behind", server), PostgreSql):
        server.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        server.execute("SELECT pg_reload_conf()")
    elif isinstance(server, MySql):
        server.execute(f"SET GLOBAL super_read_only = {value}, read_only = {value}")
    else:
        # `read_only` would spare our account. This one reaches only new sessions, which also shows
        # that we leave a connection that cannot write.
        server.execute(f"SET GLOBAL tx_read_only = {value}")
        if value == "ON":
            for (session,) in server.execute("SELECT id FROM processlist WHERE db LIKE 'db%%'"):
                server.execute(f"KILL {session}")


@pytest.mark.warns("The database failed", "The database is unavailable")
def test_a_server_is_not_ready_while_the_database_is_read_only(own_sql, project):
    def readiness():
        reply = project.request("GET", "/readiness")
        return reply.status, reply.body["sql"]

    network = project.network()
    set_read_only(own_sql, "ON")
    wait_for("the news", lambda: readiness() == (503, False))
    assert project.get(f"networks/{network['id']}") == network
    assert refusal(project.network).status == 503
    set_read_only(own_sql, "OFF")
    wait_for("the recovery", lambda: readiness() == (200, True))
    wait_for("a write", lambda: project.request("POST", "networks", {"network": {}}).status == 201)


def test_an_answer_is_not_used_again_after_a_lock(own_sql):
    engine = create_engine(own_sql.new_database(), writes=True, size=2)
    schema.upgrade(engine)
    row = QuotaUsage(project_id="a", resource="port", used=1)

    def work(tx):
        tx.lock_named("first")
        assert tx.select(QuotaUsage.project_id, ["a"]) == []
        transact(engine, lambda other: other.insert(row))
        tx.lock_named("second")
        return tx.select(QuotaUsage.project_id, ["a"])

    assert transact(engine, work).result == [row]
    engine.dispose()
