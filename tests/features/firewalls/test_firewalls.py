import sys
from pathlib import Path

import pytest

from deuteron.lab.processes import run, wait_for
from harness import firewalls as fw
from harness import northbound as nb
from harness.firewalls import GROUPS, POLICIES, RULES
from harness.project import Project, refusal


@pytest.fixture
def interface(project):
    (port_id,) = fw.interfaces(project, project.router(None, project.network("10.0.0.0/24")))
    return port_id


@pytest.fixture
def member(lab, project):
    with Project(lab, project.id, "member,reader") as api:
        yield api


@pytest.fixture
def stranger(lab):
    with Project(lab, roles="member,reader") as api:
        yield api


def name_of(group):
    return "pg_" + group["id"].replace("-", "_")


def acls(lab, group):
    return {row["_uuid"]: row for row in nb.rows(lab, "ACL") if name_of(group) in row["match"]}


@pytest.mark.parametrize(
    ("rule", "match"),
    [
        ({"protocol": "dccp"}, "ip4 && ip.proto == 33"),
        ({"source_ip_address": "10.1.2.3/16"}, "ip4 && ip4.src == 10.1.0.0/16"),
        (fw.tcp("deny", "0:22"), "ip4 && tcp && tcp.dst >= 0 && tcp.dst <= 22"),
        (fw.tcp("deny", 0), "ip4 && tcp && tcp.dst == 0"),
    ],
)
def test_an_acl_matches_exactly_what_its_rule_says(lab, project, rule, match):
    group = fw.group(project, [], [rule])
    first = max(acls(lab, group).values(), key=lambda row: row["priority"])
    assert first["match"] == f"inport == @{name_of(group)} && {match}"


@pytest.mark.parametrize("field", ["protocol", "source_ip_address", "source_port", "action"])
@pytest.mark.parametrize("text", ["1 || 1", "fe80::1%x || 1", "", "٢٢", ["tcp"], {}])
def test_no_text_reaches_a_match(project, field, text):
    assert refusal(project.create, RULES, {"protocol": "tcp", field: text}).status == 400


def test_a_rule_comes_and_goes_without_touching_the_others(lab, project, interface):
    group = fw.group(project, [interface], [fw.tcp("allow", port) for port in (1, 2, 3)])
    policy = project.get(path := f"{POLICIES}/{group['ingress_firewall_policy_id']}")
    before = acls(lab, group)
    rule_id = fw.insert(
        project, policy["id"], fw.tcp("deny", 9), insert_after=policy["firewall_rules"][0]
    )
    after = acls(lab, group)
    assert {id_: after[id_] for id_ in before} == before
    ranked = sorted(after.values(), key=lambda row: -row["priority"])
    assert [row["match"][-1] for row in ranked[:4]] == ["1", "9", "2", "3"]
    project.call("PUT", f"{path}/remove_rule", {"firewall_rule_id": rule_id})
    assert acls(lab, group) == before


def test_a_removed_interface_leaves_its_group(lab, project, interface):
    group = fw.group(project, [interface])
    assert (group["status"], nb.members(lab, name_of(group))) == ("ACTIVE", {interface})
    project.act(
        {"id": project.get(f"ports/{interface}")["device_id"]},
        "remove_router_interface",
        port_id=interface,
    )
    group = project.get(f"{GROUPS}/{group['id']}")
    assert (group["status"], group["ports"]) == ("INACTIVE", [])


def test_a_port_that_only_poses_as_an_interface_is_refused(project):
    port = project.port(project.network("10.0.0.0/24"), device_owner="network:router_interface")
    assert refusal(project.create, GROUPS, ports=[port["id"]]).type == "FirewallGroupPortInvalid"


def test_another_projects_port_and_policy_cannot_be_used(project, interface, stranger):
    policy = fw.policy(project, fw.tcp("deny", 1))
    assert refusal(stranger.create, GROUPS, ports=[interface]).type == "PortNotFound"
    assert refusal(stranger.create, GROUPS, egress_firewall_policy_id=policy["id"]).status == 404
    assert refusal(stranger.create, POLICIES, firewall_rules=policy["firewall_rules"]).status == 404


def test_a_shared_rule_reaches_its_users_and_does_not_name_them(lab, project, member, stranger):
    rule = project.create(RULES, fw.tcp("deny", 1), shared=True)
    policy = stranger.create(POLICIES, firewall_rules=[rule["id"]], audited=True)
    group = stranger.create(GROUPS, ingress_firewall_policy_id=policy["id"])
    path = f"{RULES}/{rule['id']}"
    assert member.get(path)["firewall_policy_id"] is None
    assert stranger.get(path)["firewall_policy_id"] == [policy["id"]]
    assert refusal(stranger.update, path, action="allow").status == 403
    assert refusal(project.update, path, shared=False).type == "FirewallRuleInUse"
    project.update(path, destination_port=2)
    assert any(row["match"].endswith("== 2") for row in acls(lab, group).values())
    assert not stranger.get(f"{POLICIES}/{policy['id']}")["audited"]
    stranger.update(f"{POLICIES}/{policy['id']}", firewall_rules=[])
    project.delete(path)


def test_a_member_can_only_change_the_default_groups_ports(lab, member, interface):
    (group,) = member.get(GROUPS, name="default")
    path = f"{GROUPS}/{group['id']}"
    assert not acls(lab, group)
    assert (
        refusal(member.update, path, description="x").type
        == "FirewallDefaultObjectUpdateRestricted"
    )
    assert refusal(member.delete, path).type == "FirewallGroupCannotRemoveDefault"
    member.update(path, ports=[interface])
    actions = [
        (row["direction"], row["action"])
        for row in acls(lab, group).values()
        if row["priority"] > 1001
    ]
    assert sorted(actions) == [("from-lport", "drop")] * 2 + [("to-lport", "allow-stateless")] * 2


def test_quotas_count_the_defaults_and_never_refuse_them(project, member):
    project.update(f"quotas/{project.id}", firewall_rule=0, firewall_policy=3, firewall_group=1)
    assert len(member.get(RULES, project_id=project.id)) == 4
    member.create(POLICIES)
    assert [refusal(member.create, path).type for path in (RULES, POLICIES, GROUPS)] == [
        "OverQuota"
    ] * 3


@pytest.mark.warns("Repaired")
def test_its_rows_heal(lab, project, interface):
    group = fw.group(project, [interface], [fw.tcp("allow", 22)])
    before = acls(lab, group)
    lab.central.nbctl("pg-del", name_of(group))
    wait_for("the rows", lambda: acls(lab, group) == before and nb.members(lab, name_of(group)))
    assert nb.members(lab, name_of(group)) == {interface}


def test_the_default_rules_come_from_the_files(own_lab):
    own_lab.start_server(
        {
            "default_fwg_rules": {
                "protocol": "tcp",
                "ingress_action": "allow",
                "ingress_destination_port": 22,
                "ingress_source_ipv4_address": "192.0.2.0/24",
                "egress_source_port": "",
            }
        }
    )
    (rule,) = own_lab.api.get(RULES, name="default ingress ipv4")
    assert (rule["action"], rule["destination_port"], rule["source_ip_address"]) == (
        "allow",
        "22",
        "192.0.2.0/24",
    )


@pytest.mark.thorough
def test_the_openstack_client_builds_a_firewall(own_lab):
    own_lab.start_server()
    cloud = ["--os-auth-type=none", f"--os-endpoint=http://127.0.0.1:{own_lab.server.port}"]
    for words in (
        "rule create --name web --protocol tcp --destination-port 443 --action allow",
        "policy create inwards",
        "policy add rule inwards web",
        "create --name edge --ingress-firewall-policy inwards",
    ):
        run(
            [
                Path(sys.executable).with_name("openstack"),
                *cloud,
                "firewall",
                "group",
                *words.split(),
            ],
            timeout=60,
        )
    (group,) = own_lab.api.get(GROUPS, name="edge")
    assert any(row["match"].endswith("tcp.dst == 443") for row in acls(own_lab, group).values())
