"""Addresses, MACs, segments and quotas under parallel creates."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from deuteron.features.ports.tables import Port
from harness import fleet
from harness.project import Project, addresses, refusal
from tests.databases.parallel import CONTENDED, at_once, new_port, outcomes

pytestmark = CONTENDED

FULL = "IpAddressGenerationFailure"
# All of a /24 but its gateway. The metadata port takes one of them.
POOL = sorted(map(str, list(ip_network("10.0.0.0/24").hosts())[1:]))


def assert_pool_is_used_exactly(project, network):
    ports = project.get("ports", network_id=network["id"])
    assert sorted(address for port in ports for address in addresses(port)) == POOL
    assert len({port["mac_address"] for port in ports}) == len(ports) == len(POOL)


def test_250_parallel_creates_fit_and_only_an_empty_pool_refuses(project):
    network = project.network("10.0.0.0/24")
    assert outcomes(at_once(project, [new_port(network)] * 250)) == {201: 250}
    assert outcomes(at_once(project, [new_port(network)] * 12)) == {201: 2, FULL: 10}
    assert_pool_is_used_exactly(project, network)


def test_parallel_bulks_fill_a_subnet_and_a_failed_one_leaks_nothing(project):
    network = project.network("10.0.0.0/24")
    port = {"network_id": network["id"]}
    stray = {**port, "fixed_ips": [{"ip_address": "10.9.9.9"}]}
    bulks = [[port] * 10] * 24 + [[*[port] * 9, stray]]
    replies = at_once(project, [("POST", "ports", {"ports": bulk}) for bulk in bulks[::-1]])
    assert [reply.status for reply in replies] == [400] + [201] * 24
    assert refusal(project.call, "POST", "ports", {"ports": [port] * 13}).type == FULL
    project.call("POST", "ports", {"ports": [port] * 12})
    assert_pool_is_used_exactly(project, network)


@pytest.mark.parametrize(
    ("wish", "error"),
    [
        ({"fixed_ips": [{"ip_address": "10.0.0.7"}]}, "IpAddressAlreadyAllocated"),
        ({"mac_address": "02:00:00:00:00:07"}, "MacAddressInUse"),
    ],
    ids=["address", "mac"],
)
def test_one_of_many_gets_what_all_ask_for(project, wish, error):
    network = project.network("10.0.0.0/24")
    assert outcomes(at_once(project, [new_port(network, **wish)] * 12)) == {201: 1, error: 11}


def test_each_of_many_creates_gets_its_own_reply_or_refusal(project):
    network, names = project.network("10.0.0.0/24"), [f"port {number}" for number in range(40)]
    missing = {"security_groups": [network["id"]]}
    requests = [new_port(network, name=n, **missing if n.endswith("7") else {}) for n in names]
    replies = at_once(project, requests)
    assert outcomes(replies) == {201: 36, "SecurityGroupNotFound": 4}
    good = [name for name in names if not name.endswith("7")]
    assert [reply.body["port"]["name"] for reply in replies if reply.status == 201] == good
    stored = project.get("ports", network_id=network["id"], device_owner="")
    assert sorted(port["name"] for port in stored) == sorted(good)


def test_parallel_networks_get_segments_of_their_own(project):
    replies = at_once(project, [("POST", "networks", {"network": {}})] * 32)
    assert outcomes(replies) == {201: 32}
    assert len({reply.body["network"]["provider:segmentation_id"] for reply in replies}) == 32
    assert [group["name"] for group in project.get("security-groups", project_id=project.id)] == [
        "default"
    ]


def test_one_of_many_overlapping_subnets_is_created(project):
    subnet = {"network_id": project.network()["id"], "ip_version": 4}
    bodies = [{"subnet": {**subnet, "cidr": f"10.0.0.0/{length}"}} for length in range(16, 28)]
    replies = at_once(project, [("POST", "subnets", body) for body in bodies])
    assert sorted(reply.status for reply in replies) == [201] + [400] * 11


def test_no_quota_is_overshot(project):
    # Ports on different networks share no lock but their project's.
    networks = [project.network() for _ in range(4)]
    used = len(project.get("ports", project_id=project.id))
    project.update(f"quotas/{project.id}", port=used + 7, network=4 + 3)
    ports = [new_port(network) for network in networks] * 8
    assert outcomes(at_once(project, ports)) == {201: 7, "OverQuota": 25}
    assert len(project.get("ports", project_id=project.id)) == used + 7
    replies = at_once(project, [("POST", "networks", {"network": {}})] * 16)
    assert outcomes(replies) == {201: 3, "OverQuota": 13}


def test_a_projects_second_bulk_waits_for_its_first_without_holding_the_network(lab, project):
    network = project.network("10.0.0.0/24", shared=True)
    bulk = {"ports": [{"network_id": network["id"]}] * 2}
    has_one_writer = lab.server.config["database"]["connection"].startswith("sqlite")
    with Project(lab, roles="member,reader") as member, ThreadPoolExecutor(1) as pool:

        def as_the_first_bulk(tx):
            tx.lock_named(f"bulk of {member.id}")
            tx.select(Port.network_id, [network["id"]])
            second = pool.submit(member.call, "POST", "ports", bulk)
            for _ in range(0 if has_one_writer else 10):
                project.port(network)
            assert not second.done()
            return second

        assert len(fleet.in_sql(lab, as_the_first_bulk, writes=True).result()) == 2
