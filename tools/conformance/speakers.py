"""The unchanged neutron-bgp-dragent announces a speaker's routes to FRR, over a real RabbitMQ."""

import json
import time

from deuteron.lab import processes
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from deuteron.lab.server import write_config
from harness.project import Project, addresses
from tools import arguments
from tools.conformance import environments
from tools.conformance.daemons import PATIENCE, Daemons
from tools.conformance.verdicts import Verdicts, steps_of

_PEER = "127.0.0.2"
_OWN_AS, _PEERS_AS = 4200000001, 64513
_FRR = f"""router bgp {_PEERS_AS}
 bgp router-id 192.0.2.200
 no bgp ebgp-requires-policy
 neighbor 127.0.0.1 remote-as {_OWN_AS}
 neighbor 127.0.0.1 passive
 neighbor 127.0.0.1 ebgp-multihop
 neighbor 127.0.0.1 password s3cret
"""


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    args.out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(args.out, Checks.STEPS)
    programs = environments.install("neutron", "apt:rabbitmq-server").parent
    with Lab() as lab:
        checks = Checks(lab, programs, args.out)
        verdicts.run(steps_of(checks))
    return int(not verdicts.conclude())


class Checks:
    STEPS = ("schedule", "floating_ip", "project_subnet", "withdraw")

    def __init__(self, lab, programs, out):
        self._daemons = daemons = Daemons(lab, out)
        daemons.start_rabbitmq()
        self._frr = home = daemons.home / "frr"
        home.mkdir()
        (home / "bgpd.conf").write_text(_FRR)
        files = [
            f"--config_file={home}/bgpd.conf",
            f"--pid_file={home}/pid",
            f"--vty_socket={home}",
        ]
        daemons.spawn(
            "bgpd", ["/usr/lib/frr/bgpd", "-Z", "-S", "-P0", f"-l{_PEER}", "--log=stdout", *files]
        )
        daemons.wait_until_listening("rabbitmq")
        bus = {"transport_url": daemons.bus_url}
        lab.start_server(
            {"DEFAULT": {"service_plugins": "ovn-router,bgp", **bus}}, out / "deuteron.log"
        )
        wait_for("the bus", lambda: "Answering agents" in lab.server.log.read_text(), PATIENCE)
        agent = {
            "DEFAULT": {**bus, "host": "speaker-1", "state_path": daemons.home, "use_stderr": True},
            "agent": {"report_interval": 2},
            "oslo_concurrency": {"lock_path": daemons.home},
            "bgp": {
                "bgp_speaker_driver": (
                    "neutron_dynamic_routing.services.bgp.agent.driver.os_ken.driver.OsKenBgpDriver"
                ),
                "bgp_router_id": "192.0.2.100",
            },
        }
        write_config(file := daemons.home / "dragent.ini", agent)
        daemons.spawn("dragent", [programs / "neutron-bgp-dragent", f"--config-file={file}"])
        self._api = lab.stack.enter_context(Project(lab))

    def schedule(self):
        api = self._api
        self._speaker = (
            f"bgp-speakers/{api.create('bgp-speakers', local_as=_OWN_AS, ip_version=4)['id']}"
        )
        wait_for("its agent", lambda: api.get(f"{self._speaker}/bgp-dragents"), 120)
        peer = api.create(
            "bgp-peers", peer_ip=_PEER, remote_as=_PEERS_AS, auth_type="md5", password="s3cret"
        )
        api.call("PUT", f"{self._speaker}/add_bgp_peer", {"bgp_peer_id": peer["id"]})
        wait_for(
            "the session", lambda: "Established" in self._vtysh("show bgp neighbors json"), 120
        )
        return "the speaker is on the agent, and its session with a password and a 4-byte AS is up"

    def floating_ip(self):
        api = self._api
        scope = api.create("address-scopes", ip_version=4, name="routed")
        self._pool = api.create(
            "subnetpools", name="routed", prefixes=["198.18.0.0/16"], address_scope_id=scope["id"]
        )
        public = api.network(**{"router:external": True})
        api.subnet(public, "198.18.0.0/24", subnetpool_id=self._pool["id"], enable_dhcp=False)
        api.call("PUT", f"{self._speaker}/add_gateway_network", {"network_id": public["id"]})
        network = api.network("10.0.0.0/24")
        self._router = api.router(public, network)
        self._next_hop = addresses(api.gateway_port(self._router))[0]
        self._floating_ip = api.floating_ip(public, api.port(network)["id"])
        self._host_route = {f"{self._floating_ip['floating_ip_address']}/32": self._next_hop}
        return f"FRR has it after {self._seconds_until(self._host_route):.2f} s"

    def project_subnet(self):
        subnet = self._api.subnet(
            self._api.network(), "198.18.1.0/24", subnetpool_id=self._pool["id"]
        )
        self._api.act(self._router, "add_router_interface", subnet_id=subnet["id"])
        routes = self._host_route | {subnet["cidr"]: self._next_hop}
        return f"FRR has it after {self._seconds_until(routes):.2f} s"

    def withdraw(self):
        self._api.update(self._speaker, advertise_tenant_networks=False)
        self._api.delete(f"floatingips/{self._floating_ip['id']}")
        return f"both are gone after {self._seconds_until({}):.2f} s"

    def _seconds_until(self, wanted):
        def learnt():
            routes = json.loads(self._vtysh("show bgp ipv4 unicast json")).get("routes", {})
            return {prefix: paths[0]["nexthops"][0]["ip"] for prefix, paths in routes.items()}

        started = time.monotonic()
        wait_for(f"FRR to have {wanted}", lambda: learnt() == wanted, 10)
        return time.monotonic() - started

    def _vtysh(self, command):
        return processes.run(["vtysh", f"--vty_socket={self._frr}", "-d", "bgpd", "-c", command])
