"""A worker whose news of NB is old, or whose writes arrive late, changes no outcome."""

import pytest

from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.core.ovsdb.client import Endpoint
from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.clients import Running
from harness.project import addresses

PORTS = "Logical_Switch_Port"


def test_ports_made_on_one_server_and_deleted_on_a_lagging_one_leave_no_orphan(pair):
    pair.b.nb.lag = 0.05
    same = {"fixed_ips": [{"ip_address": "10.0.0.77"}]}
    for _ in range(15):
        pair.b.api.delete(f"ports/{pair.a.api.port(pair.network, same)['id']}")
    port = pair.b.api.bound_port(pair.network, pair.host.host, **same)
    pair.host.claim(port["id"])
    pair.a.api.wait_for_status(port, "ACTIVE")
    nb.assert_in_sync(pair.lab)
    holders = nb.rows(pair.lab, PORTS)
    mine = [row for row in holders if row["external_ids"]["neutron:project_id"] == pair.a.api.id]
    assert [row["name"] for row in mine if addresses(port)[0] in row["addresses"]] == [port["id"]]


def test_a_rule_sent_to_a_server_that_has_not_seen_its_group_arrives(pair):
    pair.b.nb.hold()
    group = pair.a.api.create("security-groups")
    rule = pair.b.api.rule(group, protocol="tcp")
    pair.b.nb.mend()
    nb.assert_in_sync(pair.lab)
    (row,) = nb.rows(pair.lab, "Port_Group", name=f"pg_{group['id'].replace('-', '_')}")
    assert rule["id"] in row["acls"]


def test_a_late_write_never_shows(pair):
    port = pair.a.api.port(pair.network)
    path, endpoint = f"ports/{port['id']}", Endpoint([pair.lab.central.nb.remote])
    nb.assert_in_sync(pair.lab)
    with Running(endpoint, {PORTS: ("name", "external_ids")}) as witness:
        witness.wait_until_connected()
        pair.b.nb.hold_requests()
        assert PENDING_HEADER in pair.b.api.request("PUT", path, {"port": {"name": "old"}}).headers
        pair.a.api.update(path, name="new")
        nb.assert_in_sync(pair.lab)
        witness.transact()
        witness.changes.clear()
        pair.b.nb.mend()
        # Its reconciler takes this only after the late write.
        later = pair.b.api.port(pair.network)
        wait_for("the next write", lambda: nb.switch_port(pair.lab, later["id"]))
        witness.transact()
    assert port["id"] not in {change.after["name"] for change in witness.changes}
    assert nb.switch_port(pair.lab, port["id"])["external_ids"]["neutron:port_name"] == "new"


@pytest.mark.warns("Repaired", "No OVN_Northbound")
@pytest.mark.parametrize("loses_the_reply", [False, True])
def test_an_insert_that_lands_after_the_delete_is_taken_back(pair, loses_the_reply):
    pair.a.api.port(pair.network)
    nb.assert_in_sync(pair.lab)
    if loses_the_reply:
        pair.b.nb.lose_a_reply(b"deuteron:generation")
    pair.b.nb.hold_requests()
    port = pair.b.api.port(pair.network)
    pair.a.api.delete(f"ports/{port['id']}")
    nb.assert_in_sync(pair.lab)
    pair.b.nb.mend()
    later = pair.b.api.port(pair.network)
    wait_for("the next write", lambda: nb.switch_port(pair.lab, later["id"]))
    wait_for("the row to go", lambda: not nb.switch_port(pair.lab, port["id"]))


def test_neighbour_caches_are_not_copied_to_the_workers(pair):
    lab = pair.lab
    lab.central.nbctl("--wait=sb", "sync")
    find = ("--bare", "--columns=_uuid", "find", "Datapath_Binding")
    datapath = lab.central.sbctl(*find, f"external_ids:name=neutron-{pair.network['id']}")
    row = {"logical_port": "lrp", "mac": "02:00:00:00:00:01", "datapath": ["uuid", datapath]}
    entries = [
        {"op": "insert", "table": "MAC_Binding", "row": {**row, "ip": f"10.1.{n // 250}.{n % 250}"}}
        for n in range(500)
    ]
    pair.a.api.get("agents")
    before = pair.a.sb.bytes_received
    nb.transact(lab.ovn, lab.central.sb.remote, "OVN_Southbound", *entries)
    pair.a.api.get("agents")
    # Less than the rows' UUIDs alone would take.
    assert pair.a.sb.bytes_received - before < 36 * len(entries)
