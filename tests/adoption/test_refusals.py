import itertools
import sqlite3
from contextlib import closing

import pytest

from deuteron.adoption import adoption, credentials, source
from deuteron.core.adoption.report import Report
from deuteron.core.errors import CannotStart
from deuteron.settings import read_settings
from tests.adoption.relay import edited


def _quietly(*_):
    pass


def _adopt(site, edit, without=(), dry_run=False):
    report = Report(without)
    with edited(site.lab.server.port, edit) as url:
        neutron = source.Neutron(credentials.networking_api(None, url), _quietly)
        adoption.adopt(read_settings([site.file]), neutron, report, _quietly, dry_run=dry_run)
    return report


def _count(site, table):
    with closing(sqlite3.connect(site.database)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def _named(found):
    return {topic.name: examples for topic, examples in found.items()}


def test_what_is_unsupported_and_in_use_stops_it_until_the_loss_is_accepted(site, monkeypatch):
    web = site.cloud.web["id"]

    def with_more(path, body):
        if path == "extensions":
            body["extensions"] += [{"alias": "bgpvpn"}, {"alias": "local_ip"}]
        for port in body.get("ports", ()):
            port["hints"] = {"openvswitch": {"tx-steering": "hash"}} if port["id"] == web else None
            port["data_plane_status"] = None
        lists = {"bgpvpn/bgpvpns": {"bgpvpns": [{"id": "v"}]}, "local_ips": {"local_ips": []}}
        return lists.get(path)

    with edited(site.lab.server.port, with_more) as url:
        done = site.run("adopt", f"--endpoint={url}")
    assert done.returncode == 1
    assert f"ports.hints: it is in use, and Deuteron has no such field\n  {web}\n" in done.stdout
    assert done.stdout.endswith("To accept a loss: --without 'bgpvpn' --without 'ports.hints'\n")
    assert "\x1b" not in done.stdout + done.stderr
    assert _count(site, "networks") == 0

    monkeypatch.setattr(source, "PAGE", 7)
    report = _adopt(site, with_more, ["ports.hints", "bgpvpn"])
    assert _named(report.notes) == {
        "extensions": ["bgpvpn", "local_ip"],
        "ports.hints": [web],
        "bgpvpn": ["v"],
    }
    assert _count(site, "ports") == len(site.old.get("ports"))


def test_files_that_lack_a_plug_in_or_have_other_quotas_stop_it(site):
    plugins = site.config["DEFAULT"]["service_plugins"].replace("trunk,", "")
    drivers = site.config["ml2"]["extension_drivers"].replace("port_trusted,", "")
    site.configure(
        {
            "DEFAULT": {"service_plugins": plugins},
            "ml2": {"extension_drivers": drivers},
            "quotas": {"quota_port": 7},
        }
    )
    report = _adopt(site, _quietly, ["trunks"])
    assert _named(report.obstacles).keys() == {"trunks", "ports.trusted", "quotas.port"}
    assert _count(site, "ports") == 0


def test_what_the_tables_cannot_hold_is_named(site):
    cloud = site.cloud

    def broken(_path, body):
        for network in (n for n in body.get("networks", ()) if n["id"] == cloud.old["id"]):
            network["provider:network_type"] = "gre"
        for port in (p for p in body.get("ports", ()) if p["id"] == cloud.open["id"]):
            port |= {"mac_address": cloud.spare["mac_address"], "name": "x" * 256}
            port["qos_policy_id"] = cloud.old["id"]

    obstacles = _named(_adopt(site, broken).obstacles)
    assert sorted(obstacles.pop("ports.mac_address")) == sorted(
        [cloud.open["id"], cloud.spare["id"]]
    )
    assert obstacles == {
        "networks": [cloud.old["id"]],
        "ports.name": [cloud.open["id"]],
        "ports.qos_policy_id": [cloud.open["id"]],
    }


def test_it_notices_a_change_while_it_reads_but_lets_servers_start_and_stop(site):
    readings, cloud = itertools.count(), site.cloud

    def restless(path, body):
        if path == "ports" and next(readings):
            body["ports"] = [port for port in body["ports"] if port["id"] != cloud.open["id"]]
            by_id = {port["id"]: port for port in body["ports"]}
            by_id[cloud.spare["id"]]["security_groups"] = []
            by_id[cloud.web["id"]] |= {"status": "DOWN", "revision_number": 99}

    report = _adopt(site, restless)
    assert sorted(_named(report.obstacles)["ports"]) == sorted(
        [f"{cloud.open['id']}: deleted", f"{cloud.spare['id']}: security_groups"]
    )
    assert _count(site, "ports") == 0


def test_a_port_that_only_claims_to_be_a_routers_is_not_attached(site):
    def posing(_path, body):
        for port in (p for p in body.get("ports", ()) if p["id"] == site.cloud.open["id"]):
            owner = "network:router_interface"
            port |= {"device_owner": owner, "device_id": site.cloud.router["id"]}

    report = _adopt(site, posing, dry_run=True)
    assert [finding.key.id for finding in report.rows] == [site.cloud.open["id"]]
    assert "type" not in {difference.where for difference in report.rows[0].differences}


def test_another_clouds_northbound_database_stops_it(site):
    site.edit_rows({"op": "update", "table": "Logical_Switch", "row": {"name": "foreign"}})
    assert _named(_adopt(site, _quietly).obstacles).keys() == {"northbound"}


def test_a_failure_while_writing_leaves_the_database_empty(site):
    with closing(sqlite3.connect(site.database)) as connection:
        connection.execute(
            "CREATE TRIGGER full BEFORE INSERT ON port_addresses BEGIN SELECT abs(-1 << 63); END"
        )
    with pytest.raises(CannotStart, match="Nothing was adopted"):
        _adopt(site, _quietly)
    assert [_count(site, table) for table in ("networks", "ports", "lineage")] == [0, 0, 1]


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("quotas", 403, "it takes an admin's credentials"),
        ("extensions", 404, "There is no Networking API at"),
        ("trunks", 500, "trunks failed with 500"),
    ],
)
def test_an_api_that_does_not_tell_all_is_an_error(site, path, status, message):
    with pytest.raises(CannotStart, match=message):
        _adopt(site, lambda asked, _body: status if asked == path else None)
