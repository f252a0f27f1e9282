"""A stock Neutron's VPN is adopted, carries packets, and fails over with the default settings."""

import json
import sys
import time
from contextlib import closing
from pathlib import Path

from deuteron.lab import processes
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.compute import Compute
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Server, merged, write_config
from harness import vpn as vpns
from harness.command import deuteron, deuteron_json
from harness.pings import Stream
from harness.project import Project
from harness.sql_servers import MariaDb
from tools import arguments
from tools.conformance.verdicts import Verdicts, steps_of
from tools.neutron import Neutron

_LONGEST_OUTAGE = 30


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    args.out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(args.out, Checks.STEPS)
    with MariaDb() as sql, Lab() as lab:
        checks = Checks(lab, sql, args.out)
        verdicts.run(steps_of(checks))
    return int(not verdicts.conclude())


class _NamedProject(Project):
    """Without Keystone, Neutron wants the project in each body."""

    def create(self, path, values=None, **more):
        return super().create(path, {"project_id": self.id, **(values or {})}, **more)


class Checks:
    STEPS = ("build_on_neutron", "adopt", "packets", "client", "failover")

    def __init__(self, lab, sql, out):
        self._lab, self._sql, self._out = lab, sql, out
        lab.add_hosts(1, gateways=2)
        own = {
            "DEFAULT": {"core_plugin": "ml2", "service_plugins": "ovn-router,ovn-vpnaas"},
            "database": {"connection": sql.new_database()},
            "ml2": {
                "mechanism_drivers": "ovn",
                "type_drivers": "flat,geneve",
                "extension_drivers": "port_security",
            },
            "ml2_type_geneve": {"max_header_size": 38},
        }
        self._config = merged(lab.config(), own)

    def build_on_neutron(self):
        """Our agents register as Neutron's do, so that it schedules onto them."""
        lab = self._lab
        self._neutron = lab.server = Neutron(lab, self._config, self._out)
        self._neutron.start()
        for host in lab.gateways:
            host.start_vpn_agent(lab.central)
        self._api = api = lab.stack.enter_context(_NamedProject(lab))
        wait_for(
            "the agents",
            lambda: sum(each["alive"] for each in api.get("agents", agent_type="VPN Agent")) == 2,
            120,
        )
        public, self._compute = api.public_network(), Compute(api, lab.nova, lab.central)
        lab.stack.callback(self._compute.close)
        self._networks = [api.network(f"10.{number}.0.0/24") for number in (1, 2)]
        routers = [api.router(public, network) for network in self._networks]
        made = [vpns.service(api, *each) for each in zip(routers, self._networks, strict=True)]
        self._services = [api.get(f"{vpns.SERVICES}/{each['id']}") for each in made]
        self._connections = [
            vpns.connect(
                api,
                self._services[own],
                self._services[1 - own]["external_v4_ip"],
                [f"10.{2 - own}.0.0/24"],
                # Neutron's default is one that its own database refuses.
                *[{"auth_algorithm": "sha256"}] * 2,
            )
            for own in (0, 1)
        ]
        return "two routers with a connection to each other"

    def adopt(self):
        lab = self._lab
        config = merged(self._config, {"database": {"connection": self._sql.new_database()}})
        write_config(file := lab.home / "deuteron.conf", config)
        env = {"OS_AUTH_TYPE": "none", "OS_ENDPOINT": f"http://127.0.0.1:{self._neutron.port}"}
        # The first listing makes the caller's default group, which `adopt` refuses to cause.
        with closing(ApiClient(self._neutron.port)) as admin:
            admin.get("security-groups")
        done = deuteron(lab, "adopt", "--json", file=file, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        assert (report := json.loads(done.stdout))["rows"] == [], report
        self._neutron.stop()
        lab.server = Server(config, file, self._out / "deuteron.log", upgrade=False)
        lab.stack.callback(lab.server.kill)
        started = time.monotonic()
        for connection in self._connections:
            vpns.wait_for_status(self._api, connection, "ACTIVE")
        took = time.monotonic() - started
        return f"no row had to change; the tunnels were up {took:.1f} s after our start"

    def packets(self):
        self._guests = []
        for network in self._networks:
            port = self._compute.create_port("vm", network["id"], port_security_enabled=False)
            self._guests.append(guest := self._compute.boot(port, self._lab.hosts[0]))
            guest.ip = wait_for("a lease", guest.lease)["ip"]
        one, other = self._guests
        wait_for("a connection", lambda: one.seen_as(other, other.ip, 80) == one.ip)
        assert deuteron_json(self._lab, "sync")["found"] == []
        return "the guests reach each other"

    def client(self):
        def openstack(*words):
            cloud = [
                "--os-auth-type=none",
                f"--os-endpoint=http://127.0.0.1:{self._lab.server.port}",
            ]
            return processes.run(
                [Path(sys.executable).with_name("openstack"), *cloud, "vpn", *words], timeout=120
            )

        openstack(
            "ike",
            "policy",
            "create",
            "--ike-version=v2",
            "--pfs=group14",
            "typed",
        )
        assert "group14" in openstack("ike", "policy", "show", "typed")
        openstack("ike", "policy", "delete", "typed")
        openstack(
            "ipsec", "site", "connection", "set", "--name=renamed", self._connections[0]["id"]
        )
        assert "ACTIVE" in openstack("ipsec", "site", "connection", "show", "renamed")
        assert self._services[0]["id"] in openstack("service", "list")
        return "`openstack vpn` creates, lists, changes and deletes"

    def failover(self):
        one, other = self._guests
        path = f"routers/{self._services[0]['router_id']}/vpn-agents"
        (doomed,) = (
            host for host in self._lab.gateways if host.name == self._api.get(path)[0]["host"]
        )
        with Stream(one, other.ip, other) as stream:
            doomed.vpn_agent.kill()
            doomed.crash()
            wait_for("the move", lambda: self._api.get(path)[0]["host"] != doomed.name, 60)
            stream.wait_until_flowing()
        assert stream.longest_gap < _LONGEST_OUTAGE, stream.longest_gap
        return f"traffic was back {stream.longest_gap:.1f} s after the host died"
