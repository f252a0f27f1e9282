"""Choices that an operator makes for a whole cloud."""

from tests.support.project import Project, refusal

PATH, NAME = "security-groups-default-statefulness", "security_groups_default_statefulness"


def test_a_projects_statefulness_beats_the_clouds_and_a_request_beats_both(own_lab):
    own_lab.start_server()
    with Project(own_lab) as first, Project(own_lab) as second:
        assert (
            first.call("POST", PATH, {NAME: {"project_id": None, "stateful": False}})["project_id"]
            is None
        )
        second.call("POST", PATH, {NAME: {"stateful": True}})
        assert "already exists" in str(refusal(second.call, "POST", PATH, {NAME: {}}))
        assert [each.create("security-groups")["stateful"] for each in (first, second)] == [
            False,
            True,
        ]
        assert first.create("security-groups", stateful=True)["stateful"]


def test_an_older_nova_gets_the_older_form_of_resource_request(own_lab):
    own_lab.start_server({"deuteron": {"resource_request_groups": False}})
    with Project(own_lab) as project:
        policy = project.create("qos/policies")
        project.create(f"qos/policies/{policy['id']}/minimum_bandwidth_rules", min_kbps=100)
        assert project.port(project.network(qos_policy_id=policy["id"]))["resource_request"] == {
            "required": ["CUSTOM_NETWORK_TUNNEL_PROVIDER", "CUSTOM_VNIC_TYPE_NORMAL"],
            "resources": {"NET_BW_EGR_KILOBIT_PER_SEC": 100},
        }
        assert project.request("GET", "extensions/port-resource-request-groups").status == 404


def test_random_macs_that_clash_are_drawn_again(own_lab):
    own_lab.start_server(
        {"DEFAULT": {"base_mac": "fa:16:3e:01:00:00"}, "quotas": {"quota_port": -1}}
    )
    # Only the rows matter, and it would recompute them for seconds.
    own_lab.central.northd.kill()
    with Project(own_lab) as project:
        # Of 65,536 MACs, 800 all but surely hold a pair.
        wanted = [{"network_id": project.network()["id"], "port_security_enabled": False}] * 800
        macs = {port["mac_address"] for port in project.call("POST", "ports", {"ports": wanted})}
    assert len(macs) == 800
    assert {mac[:11] for mac in macs} == {"fa:16:3e:01"}
