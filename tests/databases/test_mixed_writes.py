"""Writes that get in each other's way end as if one had come first."""

import random
import uuid

import pytest

from tests.databases.parallel import CONTENDED, at_once, new_port, outcomes

pytestmark = CONTENDED

ROUNDS = 6


def race(project, requests, seed):
    random.Random(seed).shuffle(requests)
    replies = at_once(project, requests)
    failures = [(ask, r.body) for ask, r in zip(requests, replies, strict=True) if r.status >= 500]
    assert not failures
    return replies


def assert_usage_is_true(project):
    usage = project.get(f"quotas/{project.id}/details")
    for name in "network", "subnet", "port", "security_group", "security_group_rule":
        assert usage[name]["used"] == len(project.get(f"{name}s", project_id=project.id)), name


def test_ports_change_while_their_subnets_and_network_go(project):
    for seed in range(ROUNDS):
        network = project.network("10.0.0.0/24")
        doomed = project.subnet(network, "10.0.1.0/24")
        slaac = project.subnet(network, "fd00::/64", ipv6_address_mode="slaac")
        paths = [f"ports/{project.port(network)['id']}" for _ in range(2)]
        move = {"fixed_ips": [{"subnet_id": doomed["id"]}]}
        another = {"network_id": network["id"], "ip_version": 6, "ipv6_address_mode": "slaac"}
        requests = [
            *(("PUT", path, {"port": move}) for path in paths),
            *(("PUT", path, {"port": {"name": "renamed"}}) for path in paths),
            *(("DELETE", path) for path in paths),
            *(("DELETE", f"subnets/{subnet['id']}") for subnet in (doomed, slaac)),
            *[new_port(network, **move)] * (seed % 2),
            ("POST", "subnets", {"subnet": {**another, "cidr": "fd01::/64"}}),
            ("PUT", f"subnets/{doomed['id']}", {"subnet": {"enable_dhcp": False}}),
            ("PUT", f"networks/{network['id']}", {"network": {"mtu": 1300}}),
            ("PUT", f"networks/{network['id']}/tags/raced"),
            ("GET", f"ports?network_id={network['id']}"),
            *[("DELETE", f"networks/{network['id']}")] * 2,
        ]
        race(project, requests, seed)
    subnets = {subnet["id"] for subnet in project.get("subnets", project_id=project.id)}
    ports = project.get("ports", project_id=project.id)
    assert {entry["subnet_id"] for port in ports for entry in port["fixed_ips"]} <= subnets
    assert_usage_is_true(project)


def test_rules_and_members_come_while_their_groups_go(project):
    network = project.network("10.0.0.0/24")
    for seed in range(ROUNDS):
        one, two = (project.create("security-groups", name=name)["id"] for name in "12")
        port = project.port(network)
        rules = [
            {"security_group_id": own, "remote_group_id": remote, "direction": "ingress"}
            for own in (one, two)
            for remote in (one, two)
        ]
        requests = [
            *(("POST", "security-group-rules", {"security_group_rule": rule}) for rule in rules),
            *(("DELETE", f"security-groups/{group}") for group in (one, two, one)),
            ("PUT", f"security-groups/{one}", {"security_group": {"stateful": False}}),
            ("PUT", f"ports/{port['id']}", {"port": {"security_groups": [two, one]}}),
            new_port(network, security_groups=[one, two]),
        ]
        race(project, requests, seed)
    for port in project.get("ports", network_id=network["id"]):
        groups = [project.get(f"security-groups/{id_}") for id_ in port["security_groups"]]
        assert len({group["stateful"] for group in groups}) <= 1
    assert_usage_is_true(project)


def test_grants_come_and_go_while_they_are_used(project):
    for seed in range(ROUNDS):
        network = project.network()
        guest, other, third = (uuid.uuid4().hex for _ in range(3))
        grant = {"object_type": "network", "object_id": network["id"], "action": "access_as_shared"}
        first = project.create("rbac-policies", grant, target_tenant=guest)
        requests = [
            *[("POST", "rbac-policies", {"rbac_policy": {**grant, "target_tenant": other}})] * 2,
            *[("DELETE", f"rbac-policies/{first['id']}")] * 2,
            ("PUT", f"rbac-policies/{first['id']}", {"rbac_policy": {"target_tenant": third}}),
            ("PUT", f"networks/{network['id']}", {"network": {"shared": True}}),
            ("PUT", f"networks/{network['id']}", {"network": {"shared": False}}),
            *[new_port(network, project_id=guest)] * (seed % 2),
            ("DELETE", f"networks/{network['id']}"),
        ]
        race(project, requests, seed)
    networks = {network["id"] for network in project.get("networks", project_id=project.id)}
    grants = project.get("rbac-policies", project_id=project.id)
    assert {grant["object_id"] for grant in grants} <= networks
    assert_usage_is_true(project)


def test_a_rule_that_many_send_is_stored_once(project):
    group = project.create("security-groups", name="one")
    rule = {"security_group_id": group["id"], "direction": "ingress", "protocol": "tcp"}
    requests = [("POST", "security-group-rules", {"security_group_rule": rule})] * 12
    assert outcomes(at_once(project, requests)) == {201: 1, "SecurityGroupRuleExists": 11}


@pytest.mark.parametrize("is_conditional", [False, True])
def test_each_update_has_a_revision_of_its_own(project, is_conditional):
    network = project.network()
    start = network["revision_number"]
    headers = {"If-Match": f"revision_number={start}"} if is_conditional else {}
    path = f"networks/{network['id']}"
    requests = [("PUT", path, {"network": {"name": str(n)}}, headers) for n in range(12)]
    replies = [reply for reply in at_once(project, requests) if reply.status != 412]
    revisions = sorted(reply.body["network"]["revision_number"] - start for reply in replies)
    assert revisions == ([1] if is_conditional else list(range(1, 13)))
