"""The last release's database opens whole, and its servers go on working during the upgrade."""

import os
import signal
import sys

import pytest

from deuteron.core.db import pending, schema
from deuteron.lab.client import ApiClient
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import LabError, run, wait_for
from deuteron.lab.server import Server, merged, write_config
from harness import fleet, full_cloud, release, snapshots
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.project import Project
from harness.sql_servers import SQL_SERVERS, MySql

pytestmark = pytest.mark.release

NEW = [sys.executable, "-m", "deuteron"]
ADMIN = {"X-Roles": "admin,service,member,reader"}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))


def upgrade(program, file):
    """The schema that it reports."""
    return run([*program, "db", "upgrade", f"--config-file={file}"], timeout=120).split()[-1][:-1]


def boots(lab, server, host):
    with Project(lab, server=server) as project:
        port = project.bound_port(project.network("10.0.0.0/24"), host.host)

        def is_in_sb():
            host.claim(port["id"])
            return project.status(port) == "ACTIVE"

        wait_for("the port", is_in_sb)
        lab.nova.wait_for_event("network-vif-plugged", port["id"])


@pytest.fixture(params=["sqlite", "mariadb", "mysqlclient", "postgresql"])
def url(request):
    with SQL_SERVERS[request.param]() as server:
        yield server.new_database()


@pytest.mark.timeout(400)
@pytest.mark.warns("a newer release writes the rows", "Worker", "Refusing to bind")
def test_a_cloud_is_upgraded_while_the_release_serves_it(old, url, own_lab):
    lab, sb = own_lab, own_lab.central.sb.remote
    hosts = [FakeChassis(lab.ovn, sb, physnets=[PHYSNET], gateway=n == 2) for n in range(3)]
    config = merged(lab.config(), full_cloud.CONFIG, {"database": {"connection": url}})
    write_config(file := lab.home / "release.conf", config)
    assert upgrade(old, file) == release.SCHEMA
    lab.server = released = Server(
        config, file, lab.home / "server.log", upgrade=False, program=old
    )
    lab.stack.callback(released.kill)
    lab.stack.callback((through_old := ApiClient(released.port, ADMIN)).close)
    full_cloud.FullCloud(through_old, [host.host for host in hosts[:2]])
    boots(lab, released, hosts[0])
    before = snapshots.answers(through_old)
    assert len(before) > 100

    assert upgrade(NEW, file) == schema.HEAD
    assert snapshots.differences(before, snapshots.answers(through_old)) == []
    # A worker that replaces another opens new connections, and does not look at the schema.
    (worker,) = fleet.workers(released)
    os.kill(worker, signal.SIGKILL)
    wait_for("a new worker", lambda: fleet.workers(released) not in ([], [worker]))
    boots(lab, released, hosts[0])

    wait_for("NB to settle", lambda: not fleet.in_sql(lab, pending.pending_keys), timeout=60)
    before, rows = snapshots.answers(through_old), snapshots.rows(lab)
    lab.server = new = fleet.add_server(lab, full_cloud.CONFIG)
    lab.stack.callback((through_new := ApiClient(new.port, ADMIN)).close)
    nb.assert_in_sync(lab)
    assert snapshots.differences(before, snapshots.answers(through_new)) == []
    assert snapshots.differences(rows, snapshots.rows(lab)) == []

    for server in released, new:
        boots(lab, server, hosts[1])
    assert snapshots.differences(*map(snapshots.answers, (through_old, through_new))) == []

    fleet.stop(released)
    boots(lab, new, hosts[1])
    with pytest.raises(LabError, match="from a newer release than this one"):
        run([*old, "serve", f"--config-file={file}"], timeout=60)


@pytest.mark.mysql
def test_the_tables_that_the_release_made_on_mysql_keep_json_as_it_was_sent(old, own_lab):
    config = {"database": {"connection": own_lab.stack.enter_context(MySql()).new_database()}}
    write_config(file := own_lab.home / "release.conf", config)
    assert upgrade(old, file) == release.SCHEMA
    own_lab.start_server(config)
    with Project(own_lab) as project:
        port = project.port(project.network(), {"binding:profile": {"large": 2**70 + 1}})
        assert project.get(f"ports/{port['id']}")["binding:profile"] == {"large": 2**70 + 1}
