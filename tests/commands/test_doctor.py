import pytest

from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.command import deuteron, deuteron_json
from harness.project import Project


def complaints(lab):
    report = deuteron_json(lab, "doctor")
    found = {c["name"]: (c["state"], c["cause"]) for c in report["checks"] if c["cause"]}
    assert report["healthy"] == all(state == "warning" for state, _ in found.values())
    return found


@pytest.mark.out_of_sync
@pytest.mark.warns("Refusing to bind", "Cannot tell Nova", "No OVN_")
def test_a_healthy_cloud_passes_and_each_problem_is_named(own_lab):
    lab = own_lab
    lab.start_server()

    def chassis(host, **more):
        return FakeChassis(lab.ovn, lab.central.sb.remote, host, ["physnet1"], **more)

    first, second = chassis("gw-1", gateway=True), chassis("gw-2", gateway=True)
    with Project(lab) as project:
        network = project.network("10.0.0.0/29")
        project.router(project.public_network(), network)
        wait_for("health", lambda: complaints(lab) == {}, 60)
        done = deuteron(lab, "doctor")
        assert (done.returncode, done.stderr) == (0, "")

        lab.nova.outage = 503
        first.claim(project.bound_port(network, "gw-1")["id"])
        for _ in range(3):
            project.bound_port(network, "nowhere")
    second.fall_silent()
    chassis("gw-1")
    chassis("slow").answer(-5)
    lab.central.northd.kill()
    expected = {
        "northd": ("broken", "northd_stopped"),
        "outbox": ("broken", "outbox_stuck"),
        "chassis": ("broken", "dead_chassis"),
        "host names": ("broken", "duplicate_host"),
        "bindings": ("warning", "binding_failed"),
        "gateways": ("warning", "no_standby"),
        "subnets": ("warning", "subnet_full"),
    }
    wait_for("the outbox to be late", lambda: "outbox" in complaints(lab), 60)
    assert complaints(lab) == expected

    lab.api.delete(f"agents/{second.name}")
    lab.central.nb.kill()
    with Project(lab) as project:
        project.network()
    lab.server.kill()
    wait_for("the key to be stuck", lambda: "keys" in complaints(lab), 60)
    assert (
        complaints(lab).items()
        >= {
            "NB": ("broken", "nb_away"),
            "ring": ("broken", "no_worker"),
            "keys": ("broken", "stuck"),
            "chassis": ("warning", "lagging_chassis"),
        }.items()
    )
    lab.central.nb.start()
    assert complaints(lab)["leader"] == ("broken", "no_leader")

    lab.database.rename(lab.home / "elsewhere.db")
    for stale in lab.home.glob("deuteron.db-*"):
        stale.unlink()
    assert complaints(lab) == {"SQL": ("broken", "sql_unusable")}
    lab.server.file.write_text("[DEFAULT]\nbind_port = many\n")
    done = deuteron(lab, "doctor")
    assert done.returncode == 1
    assert "bind_port" in done.stdout


def test_a_port_range_that_ovn_cannot_match_is_named(own_lab):
    own_lab.start_server()
    with Project(own_lab) as project:
        group, ports = project.create("security-groups"), {"port_range_min": 5, "port_range_max": 9}
        project.rule(group, protocol="dccp")
        project.rule(group, protocol="sctp", **ports)
        assert "rules" not in complaints(own_lab)
        widened = [project.rule(group, protocol=each, **ports) for each in ("udplite", "33")]
    report = deuteron(own_lab, "doctor", "--json").stdout
    assert "port_range_ignored" in report
    assert all(rule["id"] in report for rule in widened)
