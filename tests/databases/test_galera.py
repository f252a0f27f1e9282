"""Two controllers, each on a Galera node of its own. The nodes share no row locks."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from deuteron.core.db.database import Database
from deuteron.features.networks.tables import Network
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Server, free_port, merged
from harness.project import addresses
from harness.sql_servers import GaleraNode
from harness.watch import watched
from tests.databases.parallel import CONTENDED, at_once, new_port, outcomes


@pytest.fixture(scope="module")
def nodes():
    with GaleraNode() as first, GaleraNode(first) as second:
        first.execute("CREATE DATABASE cloud")
        yield first, second


@pytest.fixture(scope="module")
def _controllers(nodes):
    with Lab() as lab:
        database = {"connection": nodes[0].url("cloud")}
        lab.start_server({"DEFAULT": {"api_workers": 2}, "database": database})
        own = {
            "DEFAULT": {"bind_port": free_port()},
            "database": {"connection": nodes[1].url("cloud")},
        }
        second = Server(
            merged(lab.server.config, own), lab.home / "second.conf", lab.server.log, upgrade=False
        )
        lab.stack.callback(second.kill)
        yield lab, [lab.server.port, second.port]


@pytest.fixture
def lab(_controllers, request):
    with watched(_controllers[0], request):
        yield _controllers[0]


@pytest.fixture
def ports(_controllers):
    return _controllers[1]


@pytest.mark.thorough
def test_a_read_waits_for_a_node_that_lags(nodes, project):
    network, url = project.network(name="old"), nodes[1].url("cloud")
    database, engine = Database(url), sa.create_engine(url, poolclass=sa.NullPool)

    def read_name():
        (row,) = asyncio.run(database.read(lambda tx: tx.select(Network.id, [network["id"]])))
        return row.name

    assert read_name() == "old"
    with ThreadPoolExecutor(1) as thread, engine.connect() as brake:
        brake.exec_driver_sql("FLUSH TABLES WITH READ LOCK")
        project.update(f"networks/{network['id']}", name="new")
        reading = thread.submit(read_name)
        held = "SELECT 1 FROM processlist WHERE info LIKE 'SELECT json_array(networks.id%%'"
        wait_for("the read to be held", lambda: reading.done() or nodes[1].execute(held))
        brake.exec_driver_sql("UNLOCK TABLES")
        assert reading.result() == "new"
    database.close()


@CONTENDED
@pytest.mark.thorough
def test_creates_on_both_nodes_share_a_pool_and_a_quota(project, ports):
    network = project.network("10.0.0.0/24")
    project.update(f"quotas/{project.id}", port=-1, network=6)
    replies = at_once(project, [new_port(network)] * 262, ports)
    assert outcomes(replies) == {201: 252, "IpAddressGenerationFailure": 10}
    stored = project.get("ports", network_id=network["id"])
    assert len({address for port in stored for address in addresses(port)}) == len(stored) == 253
    replies = at_once(project, [("POST", "networks", {"network": {}})] * 16, ports)
    assert outcomes(replies) == {201: 5, "OverQuota": 11}
