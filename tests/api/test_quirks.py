"""Corners of Neutron's API that its clients rely on."""

import uuid
from functools import partial

import pytest

from harness.project import Project, refusal


@pytest.fixture
def member(lab):
    with Project(lab, roles="member,reader") as member:
        yield member


@pytest.fixture
def policy(project):
    return project.create("qos/policies", name="gold")


def test_a_policys_tags_are_under_policies(project, policy):
    project.call("PUT", f"policies/{policy['id']}/tags", {"tags": ["a"]})
    assert project.get(f"qos/policies/{policy['id']}")["tags"] == ["a"]


def test_a_marker_that_names_no_policy_gives_the_first_page(project, policy):
    assert project.get("qos/policies", id=policy["id"], limit=1, marker=uuid.uuid4()) == [policy]


def test_a_member_hears_that_rules_are_not_theirs_whatever_the_policy(member, policy):
    for policy_id in (policy["id"], uuid.uuid4()):
        path = f"qos/policies/{policy_id}/bandwidth_limit_rules"
        assert refusal(member.create, path, max_kbps=1).status == 403


def test_a_policy_in_use_stays_shared_even_if_only_its_owner_uses_it(project, policy):
    path = f"qos/policies/{policy['id']}"
    project.update(path, shared=True)
    network = project.network(qos_policy_id=policy["id"])
    assert refusal(project.update, path, shared=False).type == "RbacPolicyInUse"
    project.delete(f"networks/{network['id']}")
    assert not project.update(path, shared=False)["shared"]


def test_a_subport_without_a_vlan_is_malformed_before_it_is_missing(project):
    parent, subport = project.port(project.network()), {"port_id": str(uuid.uuid4())}
    assert (
        refusal(project.create, "trunks", port_id=parent["id"], sub_ports=[subport]).status == 400
    )


def test_a_project_filters_only_its_own_networks_by_their_wire(member):
    network, wire = member.network(), {"provider:network_type": "geneve"}
    assert [n["id"] for n in member.get("networks", wire, project_id=member.id)] == [network["id"]]
    assert refusal(member.get, "networks", wire).status == 403
    assert refusal(member.get, "networks", wire, project_id=[member.id, "other"]).status == 403


@pytest.mark.parametrize(
    ("inner_tags", "network_type", "error"),
    [
        ("qinq", "geneve", "VlanQinqDriverError"),
        ("vlan_transparent", "flat", "VlanTransparencyDriverError"),
    ],
)
def test_a_later_segment_must_carry_inner_tags_too(project, inner_tags, network_type, error):
    network = project.network(**{"provider:network_type": "vlan", inner_tags: True}, mtu=1400)
    add = partial(project.create, "segments", network_id=network["id"])
    physnet = "elsewhere" if network_type == "flat" else None
    refused = refusal(add, network_type=network_type, physical_network=physnet)
    assert (refused.status, refused.type) == (400, error)
    add(network_type="vlan")
    segments = project.get("segments", network_id=network["id"])
    assert [segment["network_type"] for segment in segments] == ["vlan", "vlan"]
