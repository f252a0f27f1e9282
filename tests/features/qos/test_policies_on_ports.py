"""QoS policies and logs, where more than one project is involved."""

from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.project import Project


def limit(project, **values):
    policy = project.call("POST", "qos/policies", {"policy": values})
    path = f"qos/policies/{policy['id']}/bandwidth_limit_rules"
    project.create(path, max_kbps=1000)
    return policy["id"], path


def test_a_server_cannot_shed_its_limit_by_posing_as_a_network_device(lab, project):
    host = FakeChassis(lab.ovn, lab.central.sb.remote).host
    network = project.network(qos_policy_id=limit(project)[0])
    port = project.bound_port(network, host)
    with Project(lab, project.id, "member,reader") as member:
        member.update(f"ports/{port['id']}", device_owner="neutron:mine")
    (row,) = nb.rows(lab, "QoS", match=f'inport == "{port["id"]}"')
    assert row["bandwidth"] == {"rate": 1000}


def test_a_port_that_no_longer_suits_a_policy_keeps_no_rule_from_going(project):
    policy_id, path = limit(project)
    spare = project.create(path, max_kbps=1000, direction="ingress")
    port = project.port(project.network(), qos_policy_id=policy_id)
    project.update(f"ports/{port['id']}", {"binding:vnic_type": "vdpa"})
    project.delete(f"{path}/{spare['id']}")
    assert [rule["direction"] for rule in project.get(path)] == ["egress"]


def test_only_an_operators_log_of_a_port_reaches_into_a_shared_group(lab, project):
    shared = project.create("security-groups")
    with Project(lab, roles="manager,member,reader") as guest:
        grant = {"object_type": "security_group", "action": "access_as_shared"}
        project.call(
            "POST",
            "rbac-policies",
            {"rbac_policy": {**grant, "object_id": shared["id"], "target_tenant": guest.id}},
        )
        own = guest.create("security-groups")
        port = guest.port(guest.network(), security_groups=[own["id"], shared["id"]])

        def logged_by(client):
            log = client.create("log/logs", resource_type="security_group", target_id=port["id"])
            matches = str(
                [row["match"] for row in nb.rows(lab, "ACL", name=f"neutron-{log['id']}")]
            )
            client.delete(f"log/logs/{log['id']}")
            return [group["id"].replace("-", "_") in matches for group in (own, shared)]

        assert logged_by(guest) == [True, False]
        with Project(lab) as operator:
            assert logged_by(operator) == [True, True]
