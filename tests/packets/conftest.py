import pytest

from deuteron.lab.cloud import Lab
from harness.project import Project
from harness.watch import watched

FAST_FAILOVER = {"ha_failover_strategy": "manual", "bfd_min_rx": 200, "bfd_min_tx": 200}
CONFIG = {
    "DEFAULT": {"agent_down_time": 4, "dns_domain": "cloud.test"},
    "ml2": {"extension_drivers": "dns"},
    "ovn": {"dns_servers": "192.0.2.53", **FAST_FAILOVER},
}


@pytest.fixture(scope="package")
def _lab_with_hosts():
    with Lab() as lab:
        lab.add_hosts(2, gateways=2)
        lab.start_server(CONFIG)
        yield lab


@pytest.fixture(scope="module")
def public(_lab_with_hosts):
    network = _lab_with_hosts.create_public_network()
    yield network
    with Project(_lab_with_hosts) as admin:
        for floating_ip in admin.get("floatingips"):
            path = f"floatingips/{floating_ip['id']}"
            for forwarding in admin.get(f"{path}/port_forwardings"):
                admin.delete(f"{path}/port_forwardings/{forwarding['id']}")
            admin.delete(path)
        for router in admin.get("routers"):
            admin.update(f"routers/{router['id']}", external_gateway_info=None)
        admin.delete(f"networks/{network['id']}")


@pytest.fixture
def lab(_lab_with_hosts, request):
    with watched(_lab_with_hosts, request):
        yield _lab_with_hosts


@pytest.fixture
def boot(lab, compute):
    """Boots a guest up to its DHCP lease. It knows its `port` and its `ip`."""

    def boot(network, host=0, name="vm", **values):
        port = compute.create_port(name, network["id"], **values)
        guest = compute.boot(port, lab.hosts[host])
        lab.central.nbctl("--wait=hv", "sync")
        guest.port, guest.ip = port, port["fixed_ips"][0]["ip_address"]
        guest.leased = guest.lease()
        assert guest.leased["ip"] == guest.ip
        return guest

    return boot


@pytest.fixture
def settle(lab):
    """Returns when every host has installed what NB holds."""
    return lambda: lab.central.nbctl("--wait=hv", "sync")
