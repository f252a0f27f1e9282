import pytest

from deuteron.core.names import METADATA_IPV4
from deuteron.lab.processes import LabError, wait_for

HOSTNAME = "/latest/meta-data/hostname"


def fetch(guest, path=HOSTNAME, *options):
    return wait_for("metadata", lambda: guest.fetch_metadata(path, *options).stdout)


def test_guests_with_one_address_each_get_their_own_data(project, boot):
    guests = [boot(project.network("10.0.0.0/24"), name=name) for name in ("red", "blue")]
    assert guests[0].ip == guests[1].ip
    assert [fetch(guest) for guest in guests] == ["red", "blue"]
    assert fetch(guests[0], "/latest/meta-data/local-ipv4?x=1") == guests[0].ip


def test_an_address_that_no_port_has_gets_404(project, boot):
    guest = boot(project.network("10.0.0.0/24"), port_security_enabled=False)
    fetch(guest)
    guest.namespace.run("ip", "addr", "add", "10.0.0.200/24", "dev", "eth0")
    guest.run("ip", "route", "replace", METADATA_IPV4, "via", "10.0.0.2", "src", "10.0.0.200")
    assert "404" in guest.fetch_metadata(HOSTNAME).stderr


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


def test_the_lab_is_sealed(lab):
    for namespace in (lab.hosts[0].fabric, lab.hosts[0].namespace):
        assert "default" not in namespace.run("ip", "route")
        with pytest.raises(LabError, match="Only a guest"):
            namespace.run("echo", METADATA_IPV4)
