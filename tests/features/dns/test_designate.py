import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged
from harness import northbound as nb
from harness.designate import Designate
from harness.parity.builders import at
from harness.project import Project, addresses
from harness.watch import watched
from harness.world import EVERY_FEATURE


@pytest.fixture(scope="module")
def _lab():
    with Lab() as lab, Designate() as lab.designate:
        auth = {"auth_type": "admin_token", "token": "t", "endpoint": lab.designate.url}
        config = {
            "DEFAULT": {"external_dns_driver": "designate"},
            "designate": {"url": lab.designate.url, **auth},
        }
        lab.start_server(merged(EVERY_FEATURE, config))
        yield lab
        lab.designate.shutdown()


@pytest.fixture
def lab(_lab, request):
    _lab.designate.zones.clear()
    with watched(_lab, request):
        yield _lab


def holds(lab, records):
    wait_for(f"{records}", lambda: lab.designate.records() == records)


def named(name, address):
    pointer = ".".join(reversed(address.split("."))) + ".in-addr.arpa."
    return {(name, "A"): [address], (pointer, "PTR"): [name]}


@pytest.mark.warns("Cannot tell Designate")
def test_a_published_name_follows_its_port_through_an_outage(lab, project):
    zone = f"{project.id}.example.org."
    lab.designate.add_zone(zone, project.id)
    network = project.network(dns_domain="<project_id>.example.org.")
    project.subnet(network, "10.0.0.0/24", dns_publish_fixed_ip=True)
    port = project.port(network, dns_name="web", fixed_ips=at("10.0.0.5"))
    assert port["dns_assignment"][0]["fqdn"] == f"web.{zone}"
    holds(lab, named(f"web.{zone}", "10.0.0.5"))
    lab.designate.is_away = True
    project.update(f"ports/{port['id']}", dns_name="app", fixed_ips=at("10.0.0.6"))
    wait_for("a try", lambda: lab.designate.refused)
    lab.designate.is_away = False
    holds(lab, named(f"app.{zone}", "10.0.0.6"))
    project.delete(f"ports/{port['id']}")
    holds(lab, {})


@pytest.mark.warns("No gateway chassis")
def test_a_floating_ip_has_its_own_name_or_its_ports(lab, project):
    lab.designate.add_zone("example.org.", project.id)
    public, network = (
        project.public_network(),
        project.network("10.0.0.0/24", dns_domain="example.org."),
    )
    project.router(public, network)
    borrowed = project.floating_ip(public, project.port(network, dns_name="web")["id"])
    own = project.create(
        "floatingips", floating_network_id=public["id"], dns_name="own", dns_domain="example.org."
    )
    stays = named("own.example.org.", own["floating_ip_address"])
    holds(lab, stays | named("web.example.org.", borrowed["floating_ip_address"]))
    project.update(f"floatingips/{borrowed['id']}", port_id=None)
    holds(lab, stays)


@pytest.mark.warns("Designate does not take")
def test_a_project_cannot_publish_in_anothers_zone(lab, project):
    lab.designate.add_zone("theirs.org.", "another")
    lab.designate.add_zone("ours.org.", project.id)
    network = project.network()
    project.subnet(network, "10.0.0.0/24", dns_publish_fixed_ip=True)
    for zone, address in ("theirs.org.", "10.0.0.5"), ("ours.org.", "10.0.0.6"):
        project.port(network, dns_name="web", dns_domain=zone, fixed_ips=at(address))
    holds(lab, named("web.ours.org.", "10.0.0.6"))


def published_network(lab, project, zone="example.org.", **values):
    lab.designate.add_zone(zone, project.id)
    network = project.network(**values)
    project.subnet(network, "10.0.0.0/24", dns_publish_fixed_ip=True)
    return network


def answers(lab, network):
    switch = f"neutron-{network['id']}"
    (row,) = (row for row in nb.rows(lab, "DNS") if row["external_ids"]["ls_name"] == switch)
    return {name for name in row["records"] if not name.endswith(".arpa")}


def test_a_name_that_is_published_late_is_answered_in_its_zone(lab, project):
    network = published_network(lab, project)
    port = project.port(network, dns_name="web", device_id="vm")
    project.update(f"networks/{network['id']}", dns_domain="example.org.")
    project.update(f"ports/{port['id']}", description="any change")
    assert answers(lab, network) == {"web", "web.example.org"}
    holds(lab, named("web.example.org.", addresses(port)[0]))


def test_a_published_name_follows_automatic_addresses(lab, project):
    network = published_network(lab, project, dns_domain="example.org.")
    port = project.port(network, dns_name="web", fixed_ips=at("10.0.0.5"))
    slaac = {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac", "dns_publish_fixed_ip": True}
    subnet = project.subnet(network, "2001:db8::/64", **slaac)
    wanted = addresses(project.get(f"ports/{port['id']}"))[1:]
    wait_for("AAAA", lambda: lab.designate.records().get(("web.example.org.", "AAAA")) == wanted)
    project.delete(f"subnets/{subnet['id']}")
    holds(lab, named("web.example.org.", "10.0.0.5"))


@pytest.mark.warns("Designate does not take")
def test_a_guest_on_a_shared_network_cannot_answer_for_outside_names(lab, project):
    network = published_network(lab, project, shared=True)
    with Project(lab, roles="member,reader") as guest:
        guest.port(network, dns_name="www.bank.test", device_id="vm")
        guest.port(network, dns_name="mail", dns_domain="bank.test.", device_id="vm")
    port = project.port(network, dns_name="own.test", device_id="vm")
    assert answers(lab, network) == {
        *("www.bank.test.cloud.test", "mail", "own.test", "own.test.cloud.test")
    }
    project.update(f"ports/{port['id']}", dns_name="last", dns_domain="example.org.")
    holds(lab, named("last.example.org.", addresses(port)[0]))


@pytest.mark.warns("Cannot tell Designate")
def test_a_failing_zone_holds_up_only_its_own_names_and_addresses(lab, project):
    network = published_network(lab, project)
    failing = lab.designate.add_zone("failing.org.", project.id)
    old = project.port(network, dns_name="a", dns_domain="failing.org.", fixed_ips=at("10.0.0.5"))
    holds(lab, named("a.failing.org.", "10.0.0.5"))
    failing["is_failing"] = True
    project.delete(f"ports/{old['id']}")
    project.port(network, dns_name="b", dns_domain="example.org.", fixed_ips=at("10.0.0.5"))
    wanted = named("b.example.org.", "10.0.0.5")
    holds(lab, named("a.failing.org.", "10.0.0.5") | wanted)
    failing["is_failing"] = False
    holds(lab, wanted)
