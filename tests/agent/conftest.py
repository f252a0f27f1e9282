import pytest

from deuteron.lab.cloud import Lab
from harness.watch import watched
from tests.agent.support import FRONTENDS, reconfigure


@pytest.fixture(scope="package")
def _lab_with_hosts():
    with Lab() as lab:
        lab.add_hosts(2)
        for host, frontend in zip(lab.hosts, FRONTENDS, strict=True):
            host.frontend = frontend
            reconfigure(host)
        lab.start_server({"DEFAULT": {"agent_down_time": 6}})
        yield lab


@pytest.fixture
def lab(_lab_with_hosts, request):
    """The agents' logs are held to the same rule as the server's."""
    logs = (host.agent.log for host in _lab_with_hosts.hosts)
    with watched(_lab_with_hosts, request, *logs):
        yield _lab_with_hosts


@pytest.fixture(params=FRONTENDS)
def either_host(lab, request):
    return lab.hosts[FRONTENDS.index(request.param)]


@pytest.fixture
def host(lab):
    return lab.hosts[0]


@pytest.fixture
def boot(lab, compute):
    """The guest knows its `port` and Nova's `server`, and has a lease if it has IPv4."""

    def boot(network, host, name="vm", **values):
        port = compute.create_port(name, network["id"], **values)
        guest = compute.boot(port, host)
        lab.central.nbctl("--wait=hv", "sync")
        guest.port, guest.server = port, lab.nova.servers[port["device_id"]]
        if any("." in entry["ip_address"] for entry in port["fixed_ips"]):
            guest.ip = guest.lease()["ip"]
        return guest

    return boot


@pytest.fixture
def configure():
    """Restarts a host's agent with other options, until the test ends."""
    changed = set()

    def configure(host, overrides):
        changed.add(host)
        reconfigure(host, overrides)

    yield configure
    for host in changed:
        reconfigure(host)
