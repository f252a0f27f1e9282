"""Limits that Neutron lacks. They count what exists already, and show only once they are set."""

import pytest

from harness.project import Project, refusal

NAMES = {"address_group", "log", "forwarded_port", "shared_address"}


def limit(project, **limits):
    project.call("PUT", f"quotas/{project.id}", {"quota": limits})


@pytest.mark.parametrize(
    ("name", "path", "values"),
    [
        ("address_group", "address-groups", {}),
        ("log", "log/logs", {"resource_type": "security_group"}),
    ],
)
def test_rows_are_limited(lab, project, name, path, values):
    with Project(lab, project.id, "manager,member,reader") as manager:
        first = manager.create(path, values)
        assert not NAMES & project.get(f"quotas/{project.id}").keys()
        limit(project, **{name: 1})
        assert project.get(f"quotas/{project.id}/details")[name]["used"] == 1
        assert refusal(manager.create, path, values).type == "OverQuota"
        manager.delete(f"{path}/{first['id']}")
        manager.delete(f"{path}/{manager.create(path, values)['id']}")


@pytest.mark.warns("No gateway chassis")
def test_addresses_count_only_on_other_projects_networks(own_lab):
    own_lab.start_server({"quotas": {"quota_shared_address": 3}})
    with Project(own_lab) as admin, Project(own_lab) as member:
        public, shared = admin.public_network(), admin.network("10.0.0.0/24", shared=True)
        own = member.network("10.1.0.0/24")
        member.port(own, fixed_ips=[{"ip_address": f"10.1.0.{n}"} for n in range(10, 15)])
        member.router(public)
        port = member.port(shared, fixed_ips=[{"subnet_id": shared["subnets"][0]}] * 2)
        assert refusal(member.port, shared).type == "OverQuota"
        assert refusal(member.router, public).type == "OverQuota"
        more = [*port["fixed_ips"], {"subnet_id": shared["subnets"][0]}]
        assert refusal(member.update, f"ports/{port['id']}", fixed_ips=more).type == "OverQuota"
        member.update(f"ports/{port['id']}", fixed_ips=port["fixed_ips"][:1])
        assert member.port(shared)


@pytest.mark.warns("No gateway chassis")
def test_each_port_of_a_forwarded_range_counts(own_lab):
    own_lab.start_server({"quotas": {"quota_forwarded_port": 10}})
    with Project(own_lab) as project:
        public, network = project.public_network(), project.network("10.0.0.0/24")
        project.router(public, network)
        port, path = (
            project.port(network),
            f"floatingips/{project.floating_ip(public)['id']}/port_forwardings",
        )
        target = {
            "protocol": "tcp",
            "internal_port_id": port["id"],
            "internal_ip_address": port["fixed_ips"][0]["ip_address"],
        }
        made = project.create(path, target, external_port_range="1:10", internal_port=80)
        assert (
            refusal(project.create, path, target, external_port=99, internal_port=99).type
            == "OverQuota"
        )
        assert (
            refusal(project.update, f"{path}/{made['id']}", external_port_range="1:11").type
            == "OverQuota"
        )
        project.update(f"{path}/{made['id']}", external_port_range="2:11")
