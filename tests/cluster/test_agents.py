import time

from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.command import deuteron_json
from tests.cluster.conftest import AGENT_DOWN_TIME


def test_every_server_tells_the_same_of_an_agent_at_once(pair):
    lab, host = pair.lab, pair.host
    pair.b.sb.lag = 0.05

    def shown():
        first, second = (side.api.get("agents", id=host.name) for side in (pair.b, pair.a))
        assert first == second
        return [(agent["alive"], agent["description"]) for agent in first]

    assert shown() == [(True, "")]
    pair.a.api.update(f"agents/{host.name}", description="rack 7")
    assert shown() == [(True, "rack 7")]
    host.fall_silent()
    assert shown() == [(False, "rack 7")]
    pair.a.api.delete(f"agents/{host.name}")
    assert shown() == []
    host = FakeChassis(lab.ovn, lab.central.sb.remote, host.host, name=host.name)
    assert shown() == [(True, "")]


def test_a_stopped_host_stays_listed_as_dead_until_it_is_deleted(pair):
    lab, name = pair.lab, pair.host.name
    lab.central.sbctl("set", "Chassis_Private", name, 'external_ids:"neutron:ovn-metadata-id"=md')

    def shown():
        first, second = (side.api.get("agents", host=pair.host.host) for side in (pair.b, pair.a))
        return first == second and {agent["id"]: agent["alive"] for agent in first}

    pair.host.remove()
    wait_for("two dead agents", lambda: shown() == {name: False, "md": False})
    pair.a.api.update(f"agents/{name}", description="being repaired")
    assert pair.b.api.get(f"agents/{name}")["description"] == "being repaired"
    checks = {
        check["name"]: check
        for check in deuteron_json(lab, "doctor", file=pair.a.server.file)["checks"]
    }
    assert checks["chassis"]["cause"] == "dead_chassis"
    back = FakeChassis(lab.ovn, lab.central.sb.remote, pair.host.host, name=name)
    assert shown() == {name: True, "md": False}
    back.remove()
    assert shown() == {name: False, "md": False}
    pair.a.api.delete("agents/md")
    assert shown() == {name: False}
    wait_for("the deletion", lambda: pair.a.api.request("DELETE", f"agents/{name}").status == 404)
    assert shown() == {}


def test_a_restarted_controller_is_alive_whatever_its_counter_says(pair):
    lab, where = pair.lab, [["name", "==", pair.host.name]]
    wait_for("some pings", lambda: int(lab.central.sbctl("get", "SB_Global", ".", "nb_cfg")) > 1)

    def is_alive_after_a_restart():
        row = {"nb_cfg": 0, "nb_cfg_timestamp": int(time.time() * 1000)}
        restart = {"op": "update", "table": "Chassis_Private", "where": where, "row": row}
        nb.transact(lab.ovn, lab.central.sb.remote, "OVN_Southbound", restart)
        return pair.b.api.get(f"agents/{pair.host.name}")["alive"]

    # A slow machine may outlast `agent_down_time` between the two steps.
    assert wait_for("the agent to be alive", is_alive_after_a_restart)


def test_all_servers_together_ping_once_in_half_the_down_time_however_often_they_are_asked(pair):
    def pings():
        for side in pair.a, pair.b:
            side.api.get("agents")
        return int(pair.lab.central.nbctl("get", "NB_Global", ".", "nb_cfg"))

    started, first = time.monotonic(), pings()
    last = wait_for("three pings", lambda: (count := pings()) >= first + 3 and count)
    assert last - first <= (time.monotonic() - started) / (AGENT_DOWN_TIME / 2) + 1
