import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged
from tests.parity.builders import at
from tests.support.designate import Designate
from tests.support.watch import watched
from tests.support.world import EVERY_FEATURE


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
