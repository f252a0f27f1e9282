import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from harness import vpn
from harness.watch import watched


@pytest.fixture(scope="package")
def _lab_with_agents():
    with Lab() as lab:
        lab.add_hosts(1, gateways=2)
        lab.start_server({"ovn": {"ha_failover_strategy": "aggressive"}})
        for host in lab.gateways:
            host.start_vpn_agent(lab.central, {"deuteron": {"vpn_heartbeat_interval": 1}})
        lab.public = lab.create_public_network()
        yield lab


@pytest.fixture
def lab(_lab_with_agents, request):
    lab = _lab_with_agents
    wait_for(
        "the agents", lambda: len(lab.api.get("agents", agent_type="VPN Agent", alive=True)) == 2
    )
    with watched(lab, request, *(host.vpn_agent.log for host in lab.gateways)):
        yield lab


@pytest.fixture
def site(lab, project, compute):
    """Makes a guest behind a router with a VPN service."""

    def make(cidr, *, has_subnet=True):
        network = project.network(cidr)
        port = compute.create_port("vm", network["id"], port_security_enabled=False)
        guest = compute.boot(port, lab.hosts[0])
        guest.router, guest.network, guest.cidr = project.router(lab.public, network), network, cidr
        guest.service = vpn.service(project, guest.router, network if has_subnet else None)
        guest.gateway = guest.service["external_v4_ip"]
        lab.central.nbctl("--wait=hv", "sync")
        guest.ip = guest.lease()["ip"]
        return guest

    yield make
    for path in (vpn.CONNECTIONS, vpn.SERVICES):
        for item in project.get(path, project_id=project.id):
            project.delete(f"{path}/{item['id']}")
    wait_for(
        "the namespaces to go", lambda: not any(host.agent_namespaces() for host in lab.gateways)
    )
