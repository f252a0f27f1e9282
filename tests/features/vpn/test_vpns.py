import contextlib
import json
from functools import partial

import msgspec
import pytest

from deuteron.agent_protocol import sealing
from deuteron.agent_protocol.vpn import GATEWAY_KEY, PUBLIC_KEY, REPORT_PREFIX, Gateway
from deuteron.lab.processes import wait_for
from harness import northbound, vpn
from harness.chassis import FakeChassis
from harness.command import deuteron_json
from harness.project import refusal

pytestmark = pytest.mark.warns("No gateway chassis")


@pytest.fixture
def cloud(project):
    """A router with a VPN service, on a physical network of its own."""
    public, network = project.public_network(physnet=project.id), project.network("10.1.0.0/24")
    project.vpn_router, project.inner, project.public = (
        project.router(public, network),
        network,
        public,
    )
    project.service = vpn.service(project, project.vpn_router, network)
    return project


@pytest.fixture
def new_agent(lab, project):
    made = []

    def make(physnet=project.id):
        made.append(chassis := FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[physnet]))
        chassis.agent_id, chassis.key = vpn.register_agent(chassis)
        wait_for("the agent", lambda: project.get("agents", id=chassis.agent_id))
        return chassis

    yield make
    for chassis in made:
        chassis.remove()


def _sealed(cloud):
    (port,) = cloud.get("ports", name=f"vpn-gw-{cloud.vpn_router['id']}")
    (row,) = northbound.rows(cloud.lab, "Logical_Switch_Port", name=port["id"])
    return row["external_ids"].get(GATEWAY_KEY, "")


def _described(cloud, key):
    with contextlib.suppress(sealing.Unreadable):
        return msgspec.json.decode(sealing.unseal(_sealed(cloud), key), type=Gateway)


def _cause(lab, connection):
    return deuteron_json(lab, "explain", "vpn", connection["id"])["explanation"]["cause"]


def test_a_vpn_waits_for_an_agent_that_reaches_its_network_and_only_that_one_can_read_it(
    lab, cloud, new_agent
):
    connection = vpn.connect(cloud, cloud.service, "198.51.100.7", ["10.7.0.5/24"])
    stranger = new_agent("elsewhere")
    assert _cause(lab, connection) == "no_vpn_agent"

    chosen = new_agent()
    (described,) = wait_for("its description", lambda: _described(cloud, chosen.key)).connections
    assert (described.ike.psk, described.peer_cidrs) == (vpn.KEY, ("10.7.0.0/24",))
    assert _described(cloud, stranger.key) is None

    report = {REPORT_PREFIX + cloud.vpn_router["id"]: json.dumps({connection["id"]: "up"})}
    stranger.note(report)
    chosen.note({name: text.replace("up", "no_proposal") for name, text in report.items()})
    vpn.wait_for_status(cloud, connection, "DOWN")
    assert _cause(lab, connection) == "vpn_no_proposal"

    chosen.note({PUBLIC_KEY: sealing.public_key(key := sealing.new_private_key())})
    wait_for("its new key to be used", lambda: _described(cloud, key))


def test_the_description_follows_what_it_is_made_of(cloud, new_agent):
    agent = new_agent()
    vpn.connect(cloud, cloud.service, "branch.example", ["10.7.0.0/24"])
    cloud.update(f"networks/{cloud.public['id']}", mtu=1400)
    cloud.update(f"subnets/{cloud.public['subnets'][0]}", gateway_ip=None)
    cloud.update(f"{vpn.SERVICES}/{cloud.service['id']}", admin_state_up=False)
    (transit,) = cloud.get("networks", name=f"vpn-transit-network-{cloud.vpn_router['id']}")
    cloud.update(f"networks/{transit['id']}", mtu=1300)
    gateway = _described(cloud, agent.key)
    assert (gateway.external.mtu, gateway.external.next_hops, gateway.transit.mtu) == (
        1400,
        (),
        1300,
    )
    assert not gateway.connections[0].is_enabled


def test_an_operator_moves_a_vpn(cloud, new_agent):
    first, second, router_id = new_agent(), new_agent(), cloud.vpn_router["id"]
    add = partial(
        cloud.call, "POST", f"agents/{second.agent_id}/vpn-routers", {"router_id": router_id}
    )
    assert refusal(add).type == "RouterHostedByVPNAgent"
    cloud.delete(f"agents/{first.agent_id}/vpn-routers/{router_id}")
    assert _sealed(cloud) == ""
    add()
    assert _described(cloud, second.key)
    ports = cloud.get("ports", {"binding:host_id": second.host})
    assert [port["binding:vif_type"] for port in ports] == ["ovs", "ovs"]


def test_what_a_vpn_needs_cannot_be_taken_away_and_goes_with_it(cloud):
    router, connection = (
        cloud.vpn_router,
        vpn.connect(cloud, cloud.service, "198.51.100.7", ["10.7.0.0/24"]),
    )
    path = f"routers/{router['id']}"
    routes = cloud.get(path)["routes"]
    assert routes == [{"destination": "10.7.0.0/24", "nexthop": "169.254.0.2"}]
    assert refusal(cloud.update, path, routes=[]).type == "RouteInUseByVPN"
    assert (
        refusal(cloud.act, router, "remove_extraroutes", router={"routes": routes}).type
        == "RouteInUseByVPN"
    )
    for subnet in cloud.get("subnets", project_id=cloud.id, cidr=["10.1.0.0/24", "169.254.0.0/28"]):
        refused = refusal(cloud.act, router, "remove_router_interface", subnet_id=subnet["id"])
        assert refused.type == "SubnetInUseByVPNService"
    (port,) = cloud.get("ports", name=f"vpn-gw-{router['id']}")
    assert refusal(cloud.delete, f"ports/{port['id']}").type == "ServicePortInUse"

    cloud.delete(f"{vpn.CONNECTIONS}/{connection['id']}")
    cloud.delete(f"{vpn.SERVICES}/{cloud.service['id']}")
    assert cloud.get(path)["routes"] == []
    assert len(cloud.get("ports", device_id=router["id"])) == 2
    assert not cloud.get("networks", name=f"vpn-transit-network-{router['id']}")


@pytest.mark.parametrize(
    "values",
    [
        {"psk": "s3cret" * 50},
        {"psk": ""},
        {"peer_address": "a b\n"},
        {"local_id": "a\nb"},
        {"peer_cidrs": ["10.7.0.0"]},
    ],
)
def test_bad_input_changes_nothing_and_repeats_no_key(cloud, values):
    arguments = {
        "peer_address": "198.51.100.7",
        "peer_cidrs": ["10.7.0.0/24"],
        "peer_id": "x",
        **values,
    }
    refused = refusal(vpn.connect, cloud, cloud.service, **arguments)
    assert (refused.status, "s3cret" in refused.message) == (400, False)
    assert cloud.get(f"routers/{cloud.vpn_router['id']}")["routes"] == []
