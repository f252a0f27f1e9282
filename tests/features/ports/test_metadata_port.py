"""The metadata port comes back whole, whatever users have done to it."""

import json

import pytest

from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.command import deuteron
from harness.project import Project


@pytest.fixture
def project(own_lab):
    own_lab.start_server()
    with Project(own_lab) as project:
        yield project


def metadata_port(project, network):
    (port,) = project.get("ports", network_id=network["id"], device_owner="network:distributed")
    return port


def served(lab):
    """The subnets whose DHCP has a route to the metadata service."""
    rows = nb.rows(lab, "DHCP_Options")
    return {r["cidr"] for r in rows if "169.254" in r["options"].get("classless_static_route", "")}


def sync(lab, mode):
    """The ids that lacked something in SQL, and those that still do."""
    report = json.loads(deuteron(lab, "sync", f"--mode={mode}", "--json").stdout)
    return tuple(
        {each["id"] for each in report[part] if each["state"] == "incomplete"}
        for part in ("found", "left")
    )


def test_an_update_of_one_subnet_restores_all_addresses(own_lab, project):
    network = project.network("10.0.1.0/24", "10.0.2.0/24")
    project.subnet(network, "10.0.3.0/24", enable_dhcp=False)
    project.delete(f"ports/{metadata_port(project, network)['id']}")
    assert served(own_lab) == set()
    project.update(f"subnets/{network['subnets'][0]}", name="touched")
    assert served(own_lab) == {"10.0.1.0/24", "10.0.2.0/24"}
    assert len(metadata_port(project, network)["fixed_ips"]) == 2


def test_sync_finds_and_repairs_it_and_names_a_full_subnet(own_lab, project):
    deleted, stripped = project.network("10.0.1.0/24"), project.network("10.0.2.0/24")
    full = project.network("10.0.3.0/30")
    project.delete(f"ports/{metadata_port(project, deleted)['id']}")
    for network in stripped, full:
        project.update(f"ports/{metadata_port(project, network)['id']}", fixed_ips=[])
    last = project.port(full)
    gaps = {deleted["id"], *deleted["subnets"], *stripped["subnets"], *full["subnets"]}
    assert sync(own_lab, "log") == (gaps, gaps)
    assert sync(own_lab, "repair") == (gaps, set(full["subnets"]))
    assert served(own_lab) == {"10.0.1.0/24", "10.0.2.0/24"}

    project.delete(f"ports/{last['id']}")
    own_lab.server.kill()
    own_lab.server.start()
    wait_for("the repair at the start", lambda: "10.0.3.0/30" in served(own_lab))
