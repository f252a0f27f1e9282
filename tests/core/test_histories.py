"""Any history of requests ends in the rows of a fresh build."""

import random

import pytest

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.history import History
from harness.project import Project
from harness.world import EVERY_FEATURE

FEWEST_STEPS, MOST_STEPS = 300, 1500
SETTINGS = {
    # Without healing, a row whose key was not marked stays wrong.
    "deuteron": {"heal_drift": False},
    "quotas": {"quota_security_group_rule": -1, "quota_rbac_policy": -1},
}
DISTRIBUTED = {"ovn": {"enable_distributed_floating_ip": True}}


def assert_followed(lab, history):
    """A router port's status may be on its way. Nothing else rewrites a row here."""
    wait_for(f"NB to follow {history.log[-20:]}", lambda: not nb.sync_plan(lab))


def without_counters(contents):
    """A router's ports are DOWN until their rows are back, and that is a revision."""
    for row in (row for rows in contents.values() for row in rows):
        for counter in "deuteron:generation", "neutron:revision_number":
            row["external_ids"].pop(counter, None)
    return contents


@pytest.mark.warns(
    "Refusing to bind", "No OVN_Northbound", "Repaired", "Sync: ", "No gateway chassis"
)
@pytest.mark.parametrize(
    ("seed", "more"), [(1, {}), pytest.param(2, DISTRIBUTED, marks=pytest.mark.thorough)]
)
def test_a_random_history_equals_a_fresh_build(own_lab, seed, more):
    for zones in [], ["zone"]:
        FakeChassis(own_lab.ovn, own_lab.central.sb.remote, None, [PHYSNET], None, True, zones)
    own_lab.start_server(merged(EVERY_FEATURE, SETTINGS, more))
    with Project(own_lab) as project:
        history = History(project, random.Random(seed))
        history.furnish()
        wait_for("the routers to be scheduled", lambda: nb.rows(own_lab, "HA_Chassis"))
        for step in range(MOST_STEPS):
            history.step()
            if step % 20 == 0:
                assert_followed(own_lab, history)
            if step >= FEWEST_STEPS and all(history.succeeded.values()):
                break
    assert history.succeeded.total() > len(history.log) / 2
    assert all(history.succeeded.values()), history.succeeded
    assert_followed(own_lab, history)
    # A start gives back the metadata ports that were deleted, so let that be part of the history.
    own_lab.server.kill()
    own_lab.start_server(merged(EVERY_FEATURE, SETTINGS, more))
    assert_followed(own_lab, history)
    lived = without_counters(nb.contents(own_lab))

    server, database = own_lab.server, own_lab.central.nb
    server.kill()
    everything = ({"op": "delete", "table": table, "where": []} for table in nb.TABLES)
    nb.transact(own_lab.ovn, database.remote, "OVN_Northbound", *everything)
    assert not any(nb.contents(own_lab).values())
    own_lab.start_server(merged(EVERY_FEATURE, more))
    wait_for("the fresh build", lambda: nb.sync_plan(own_lab) == [])
    assert without_counters(nb.contents(own_lab)) == lived
