import json

import pytest

from deuteron.lab.processes import wait_for
from harness.project import addresses, refusal
from tests.integrations.test_sriov import report

pytestmark = pytest.mark.warns("No gateway chassis")

_AGENT = "BGP dynamic routing agent"


def test_an_agent_gets_a_speaker_and_hears_of_its_routes(lab, project):
    wait_for("the bus", lambda: "Answering agents" in lab.server.log.read_text())
    speaker = project.create("bgp-speakers", local_as=4200000000, ip_version=4)
    path, public = f"bgp-speakers/{speaker['id']}", project.public_network(physnet=None)
    peer = project.create(
        "bgp-peers", peer_ip="192.0.2.1", remote_as=1, auth_type="md5", password="s3cret"
    )
    project.call("PUT", f"{path}/add_bgp_peer", {"bgp_peer_id": peer["id"]})
    project.call("PUT", f"{path}/add_gateway_network", {"network_id": public["id"]})

    report(lab, "agent", _AGENT)
    (agent,) = project.get(f"{path}/bgp-dragents")
    lab.bus.wait_for(
        "bgp_speaker_create_end", lambda cast: cast["payload"]["bgp_speaker"]["id"] == speaker["id"]
    )

    network = project.network("10.0.0.0/24")
    router = project.router(public, network)
    floating_ip = project.floating_ip(public, project.port(network)["id"])
    route = {
        "destination": f"{floating_ip['floating_ip_address']}/32",
        "next_hop": addresses(project.gateway_port(router))[0],
    }
    lab.bus.wait_for(
        "bgp_routes_advertisement_end",
        lambda cast: cast["payload"]["advertise_routes"]["routes"] == [route],
    )
    (whole,) = lab.bus.ask("q-bgp-plugin", "get_bgp_speakers", "1.0", host="agent")
    assert (whole["advertised_routes"], whole["peers"][0]["password"]) == ([route], "s3cret")
    assert lab.bus.ask("q-bgp-plugin", "get_bgp_speakers", "1.0", host="other") == []
    assert "s3cret" not in json.dumps(lab.bus.get("/"))

    project.update(f"routers/{router['id']}", admin_state_up=False)
    withdrawn = [{**route, "next_hop": None}]
    lab.bus.wait_for(
        "bgp_routes_withdrawal_end",
        lambda cast: cast["payload"]["withdraw_routes"]["routes"] == withdrawn,
    )

    hosted = f"agents/{agent['id']}/bgp-drinstances"
    again = refusal(project.call, "POST", hosted, {"bgp_speaker_id": speaker["id"]})
    assert again.type == "DrAgentAssociationError"
    project.delete(path)
    assert project.get(hosted) == []
