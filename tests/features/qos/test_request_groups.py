import uuid
from types import SimpleNamespace

from deuteron.features.qos.resource_requests import group_id
from harness.project import Project

PORT = "6f0c5a52-30c7-4a4b-9f0e-d3e07e2a11d2"
RULES = [SimpleNamespace(id=id_) for id_ in ("b", "a")]


def test_a_group_keeps_the_id_under_which_nova_holds_it():
    ours, neutrons = (str(uuid.uuid5(uuid.UUID(PORT), text)) for text in ("a:b", "b:a"))
    for profile, expected in (
        ({}, ours),
        ({"allocation": "a provider"}, ours),
        ({"allocation": {neutrons: "a provider"}}, neutrons),
    ):
        port = SimpleNamespace(id=PORT, profile=profile)
        assert group_id(port, RULES) == group_id(port, RULES[::-1]) == expected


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
