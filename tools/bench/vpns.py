"""Times one more site connection among 1,000, and one more floating IP among 10,000 announced."""

import argparse
import statistics

from deuteron.admin.database import opened
from deuteron.features.bgp_speakers.scheduling import DRAGENTS
from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import vpn
from harness.chassis import FakeChassis
from harness.project import Project
from tools.bench.timing import Targets, milliseconds

_CONNECTIONS, _ROUTERS, _ADDRESSES, _SAMPLE = 1000, 100, 10_000, 20
_QUOTAS = ("network", "subnet", "port", "router", "router_route", "floatingip")
_OPTIONS = {
    "DEFAULT": {"service_plugins": "ovn-router,ovn-vpnaas,bgp"},
    "quotas": {f"quota_{name}": -1 for name in _QUOTAS},
    "deuteron": {"ovn_wait": 60},
}
_MOST_GROWTH = 1.5


def _compare(targets, title, times, *, has_target=True):
    first, last = (statistics.median(some) for some in (times[:_SAMPLE], times[-_SAMPLE:]))
    targets.show(f"{title}, the first, ms", first)
    targets.show(
        f"{title}, the last, ms", last, round(first * _MOST_GROWTH, 1) if has_target else None
    )


def _connections(api, public, routers):
    networks = [api.network("10.0.0.0/24") for _ in range(routers)]
    services = [vpn.service(api, api.router(public, each), each) for each in networks]
    values = {"peer_address": "198.51.100.7", "peer_id": "peer", "psk": "key"}
    values["ikepolicy_id"], values["ipsecpolicy_id"] = (
        api.create(path)["id"] for path in (vpn.IKE_POLICIES, vpn.IPSEC_POLICIES)
    )
    for number in range(_CONNECTIONS):
        own = {
            "vpnservice_id": services[number * routers // _CONNECTIONS]["id"],
            "peer_cidrs": [f"172.{16 + number // 256}.{number % 256}.0/24"],
        }
        yield milliseconds(api.create, vpn.CONNECTIONS, values | own)


def _floating_ips(api, public):
    for _ in range(_ADDRESSES // 100):
        api.router(public, network := api.network("10.0.0.0/24"))
        for port in api.call("POST", "ports", {"ports": [{"network_id": network["id"]}] * 100}):
            yield milliseconds(api.floating_ip, public, port["id"])


def _add_speaker(lab, api, public):
    """With an agent's row, each change also posts its message for the bus."""
    speaker = api.create("bgp-speakers", local_as=64512, ip_version=4)
    api.call(
        "PUT", f"bgp-speakers/{speaker['id']}/add_gateway_network", {"network_id": public["id"]}
    )
    with opened([lab.server.file]) as database:
        database.commit(lambda ctx: DRAGENTS.report(ctx, "agent", {}, has_started=True))


def main(argv):
    argparse.ArgumentParser("scripts/bench vpns", description=__doc__).parse_args(argv)
    targets = Targets()
    with Lab() as lab:
        lab.start_server(_OPTIONS)
        lab.central.northd.kill()
        vpn.register_agent(
            FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[PHYSNET], gateway=True)
        )
        with Project(lab) as api:
            wait_for("the agent", lambda: api.get("agents", agent_type="VPN Agent"))
            public = api.public_network("198.18.0.0/16")
            _compare(
                targets,
                f"A connection, on {_ROUTERS} routers",
                [*_connections(api, public, _ROUTERS)],
            )
            _compare(
                targets,
                "A connection, all on one router",
                [*_connections(api, public, 1)],
                has_target=False,
            )
            _add_speaker(lab, api, public)
            _compare(targets, "An announced floating IP", [*_floating_ips(api, public)])
    return int(not targets.are_met)
