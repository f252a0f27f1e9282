"""Any history of requests ends in the rows of a fresh build."""

import random

import pytest

from deuteron.lab.processes import wait_for
from tests.support import northbound as nb
from tests.support.history import History
from tests.support.project import Project

STEPS = 400


@pytest.mark.warns("Refusing to bind", "No OVN_Northbound", "Repaired")
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_random_history_equals_a_fresh_build(own_lab, seed):
    # Without healing, a row whose key was not marked stays wrong.
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    with Project(own_lab) as project:
        history = History(project, random.Random(seed))
        for step in range(STEPS):
            history.step()
            if step % 20 == 0:
                assert nb.sync_plan(own_lab) == [], history.log[-20:]
    assert history.succeeded > STEPS / 2
    assert nb.sync_plan(own_lab) == []
    lived = nb.contents(own_lab)

    server, database = own_lab.server, own_lab.central.nb
    server.kill()
    everything = ({"op": "delete", "table": table, "where": []} for table in nb.TABLES)
    nb.transact(own_lab.ovn, database.remote, "OVN_Northbound", *everything)
    assert not any(nb.contents(own_lab).values())
    own_lab.start_server()
    wait_for("the fresh build", lambda: nb.sync_plan(own_lab) == [])
    assert nb.contents(own_lab) == lived
