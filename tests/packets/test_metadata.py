import json

import pytest

from deuteron.lab.processes import LabError, wait_for
from deuteron.model.names import METADATA_IPV4

HOSTNAME = "/latest/meta-data/hostname"


def fetch(guest, path=HOSTNAME, *options):
    return wait_for("metadata", lambda: guest.fetch_metadata(path, *options).stdout)


def test_guests_with_one_address_each_get_their_own_data(project, boot):
    guests = [boot(project.network("10.0.0.0/24"), name=name) for name in ("red", "blue")]
    assert guests[0].ip == guests[1].ip
    assert [fetch(guest) for guest in guests] == ["red", "blue"]
    assert fetch(guests[0], "/latest/meta-data/local-ipv4?x=1") == guests[0].ip


def test_a_guests_own_headers_never_reach_nova(project, boot):
    network = project.network("10.0.0.0/24")
    liar, victim = boot(network, name="liar"), boot(network, name="victim")
    claims = {
        "X-Instance-ID": victim.port["device_id"],
        "X-Forwarded-For": victim.ip,
        "X-Metadata-Provider": "nsx",
    }
    options = [f"--header={name}: {value}" for name, value in claims.items()]
    document = json.loads(fetch(liar, "/openstack/latest/meta_data.json", *options))
    assert document["uuid"] == liar.port["device_id"]


def test_an_address_that_no_port_has_gets_404(project, boot):
    guest = boot(project.network("10.0.0.0/24"), port_security_enabled=False)
    fetch(guest)
    guest.namespace.run("ip", "addr", "add", "10.0.0.200/24", "dev", "eth0")
    guest.run("ip", "route", "replace", METADATA_IPV4, "via", "10.0.0.2", "src", "10.0.0.200")
    assert "404" in guest.fetch_metadata(HOSTNAME).stderr


def test_novas_answers_and_bodies_pass_through(lab, project, boot):
    guest = boot(project.network("10.0.0.0/24"))
    fetch(guest)
    assert "404" in guest.fetch_metadata("/nothing").stderr
    guest.fetch_metadata("/openstack/latest/password", "--post-data=secret")
    assert fetch(guest, "/openstack/latest/password") == "secret"
    secret, lab.nova.metadata_secret = lab.nova.metadata_secret, "another"
    try:
        assert "403" in guest.fetch_metadata(HOSTNAME).stderr
    finally:
        lab.nova.metadata_secret = secret


def test_a_namespace_lasts_as_long_as_a_local_guest(lab, project, compute, boot):
    network, (here, there) = project.network("10.0.0.0/24"), lab.hosts
    namespace, device = f"ovnmeta-{network['id']}", f"tap{network['id'][:10]}0"
    first, second = boot(network), boot(network)
    fetch(first)
    assert namespace in here.agent_namespaces() - there.agent_namespaces()
    compute.destroy(first.port_id)
    assert fetch(second) == "vm"
    compute.destroy(second.port_id)
    wait_for("the teardown", lambda: namespace not in here.agent_namespaces())
    assert device not in here.vsctl("list-ports", "br-int") + here.namespace.run("ip", "link")
    assert fetch(boot(network, name="again")) == "again"


def test_a_second_subnet_is_served_too(project, boot):
    network = project.network("10.0.0.0/24")
    fetch(boot(network))
    subnet = project.subnet(network, "10.1.0.0/24")
    assert fetch(boot(network, name="second", fixed_ips=[{"subnet_id": subnet["id"]}])) == "second"


def test_a_restarted_agent_keeps_what_is_right_and_removes_the_rest(lab, project, compute, boot):
    networks, host = [project.network("10.0.0.0/24") for _ in range(2)], lab.hosts[0]
    staying, leaving = map(boot, networks)
    assert fetch(staying) == fetch(leaving)
    device = f"tap{networks[0]['id'][:10]}0"
    link = host.namespace.run("ip", "-o", "link", "show", device)
    host.agent.kill()
    compute.destroy(leaving.port_id)
    host.agent.start()
    assert fetch(staying) == "vm"
    wait_for("the teardown", lambda: f"ovnmeta-{networks[1]['id']}" not in host.agent_namespaces())
    assert host.namespace.run("ip", "-o", "link", "show", device) == link


def test_the_lab_is_sealed(lab):
    for namespace in (lab.hosts[0].fabric, lab.hosts[0].namespace):
        assert "default" not in namespace.run("ip", "route")
        with pytest.raises(LabError, match="Only a guest"):
            namespace.run("echo", METADATA_IPV4)
