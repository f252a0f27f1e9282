"""Real Octavia and its OVN provider balance HTTP between lab guests"""

import functools
import os

from deuteron.lab.processes import LabError, wait_for
from deuteron.lab.server import write_config
from harness import northbound
from harness.command import deuteron
from harness.keystone import REGION, TOOLS
from harness.sql_servers import MariaDb
from tools import arguments
from tools.conformance import environments
from tools.conformance.clients.stage import ClientStage, run_checks

_PROGRAMS = TOOLS / "octavia/bin"
# The provider looks for the agent's sockets only in /var/run/octavia, so Octavia's programs get a
# /run of their own.
_WITH_OWN_RUN = 'mount -t tmpfs tmpfs /run && ln -s "$0" /run/octavia && exec "$@"'
_MEMBERS = {"left", "right"}
# Connections are spread by a hash, so one member gets all of these once in 500 million runs.
_REQUESTS = 30


def add_arguments(parser):
    parser.add_argument("--distributed", action="store_true", help="distributed floating IPs")
    arguments.add_out(parser)


def run(args):
    environments.install("octavia")
    stage_type = functools.partial(Stage, is_distributed=args.distributed)
    return run_checks(stage_type, CHECKS, args.out / "octavia")


class Stage(ClientStage):
    def __init__(self, lab, keystone, out, is_distributed):
        super().__init__(lab, keystone, out, "octavia-api")
        lab.add_hosts(2, gateways=1)
        self.start_deuteron({"ovn": {"enable_distributed_floating_ip": is_distributed}})
        self._start_octavia()
        self.octavia = self.members_client(self.ports["octavia-api"])
        self._build_site()

    def octavia_command(self, program, *words):
        user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
        unshare = ["unshare", *user, "--mount", "--pid", "--fork", "--kill-child"]
        argv = [_PROGRAMS / program, "--config-file", self.home / "octavia.conf", *words]
        return [*unshare, "sh", "-c", _WITH_OWN_RUN, self.home / "sockets", *argv]

    def add(self, path, **values):
        """Octavia takes one change of a balancer at a time, so this waits for its end."""
        made = self.octavia.create(f"lbaas/{path}", values)
        self.wait_until_active()
        return made

    def wait_until_active(self):
        def is_active():
            (balancer,) = self.octavia.get("lbaas/loadbalancers")
            if balancer["provisioning_status"] == "ERROR":
                raise LabError("The load balancer is in ERROR: see octavia-api.log")
            return balancer["provisioning_status"] == "ACTIVE"

        wait_for("the load balancer to be ACTIVE", is_active, 60)

    def wait_for_members(self, **wanted):
        def statuses():
            members = self.octavia.get(f"lbaas/pools/{self.pool['id']}/members")
            return {member["name"]: member["operating_status"] for member in members}

        wait_for(f"the members to be {wanted}", lambda: statuses() == wanted, 60)

    def floating_ip_for(self, port_id):
        return self.api.create(
            "floatingips", floating_network_id=self.public["id"], port_id=port_id
        )

    def serve_http(self, name):
        (root := self.home / name).mkdir(exist_ok=True)
        (root / "index.html").write_text(name)
        self.spawn(
            name, self.guests[name].namespace.command(["busybox", "httpd", "-f", "-h", root])
        )

    def expect_answers(self, machine, address, members=_MEMBERS):
        """Once the first request is answered, none may be lost."""
        self.lab.central.nbctl("--wait=hv", "sync")
        wait_for(f"an answer from {address}", lambda: fetch(machine, address), 60)
        answers = [fetch(machine, address) for _ in range(_REQUESTS)]
        assert set(answers) == members, answers

    def _start_octavia(self):
        lab, keystone, port = self.lab, self.keystone, self.ports["octavia-api"]
        login = {
            **self.credentials(keystone.user("admin", "service")),
            **{"auth_type": "password", "region_name": REGION, "valid_interfaces": "public"},
        }
        config = {
            # The OVN provider needs no bus.
            "DEFAULT": {"transport_url": "fake://", "use_stderr": True},
            "database": {"connection": lab.stack.enter_context(MariaDb()).new_database()},
            "api_settings": {
                "bind_host": "127.0.0.1",
                "bind_port": port,
                "enabled_provider_drivers": "ovn:OVN",
                "default_provider_driver": "ovn",
            },
            "driver_agent": {"enabled_provider_agents": "ovn"},
            "keystone_authtoken": keystone.authtoken(),
            "service_auth": login,
            "neutron": login,
            "ovn": {
                "ovn_nb_connection": lab.central.nb.remote,
                "ovn_sb_connection": lab.central.sb.remote,
            },
        }
        write_config(self.home / "octavia.conf", config)
        (self.home / "sockets").mkdir()
        service = keystone.create("services", name="octavia", type="load-balancer")
        keystone.list_endpoint(service["id"], "public", f"http://127.0.0.1:{port}")
        self.command(self.octavia_command("octavia-db-manage", "upgrade", "head"))
        for program in ("octavia-driver-agent", "octavia-api"):
            self.spawn(program, self.octavia_command(program))
        self.wait_until_listening("octavia-api")

    def _build_site(self):
        """The VIP and a client are on one network, and the members behind a router on another."""
        api, router = self.api, {"external_gateway_info": {"network_id": self.public["id"]}}
        router = api.create("routers", router)
        self.front, self.back = (
            api.create("subnets", network_id=api.create("networks")["id"], ip_version=4, cidr=cidr)
            for cidr in ("10.0.0.0/24", "10.1.0.0/24")
        )
        for subnet in self.front, self.back:
            path = f"routers/{router['id']}/add_router_interface"
            api.call("PUT", path, {"subnet_id": subnet["id"]})
        (group,) = api.get("security-groups")
        http = {"direction": "ingress", "protocol": "tcp", "port_range_min": 80}
        api.create("security-group-rules", http, port_range_max=80, security_group_id=group["id"])
        first, second = self.lab.hosts
        places = {
            "client": (self.front, first),
            "left": (self.back, first),
            "right": (self.back, second),
        }
        self.guests = {}
        for name, (subnet, host) in places.items():
            port = api.create("ports", name=name, network_id=subnet["network_id"])
            self.guests[name] = self.lab.compute.boot(port, host)
            assert self.guests[name].lease(), f"{name} got no lease"
        for name in _MEMBERS:
            self.serve_http(name)


def fetch(machine, address):
    """The name of the member that answers, or an empty text."""
    return machine.run("timeout", "3", "busybox", "wget", "-q", "-O-", f"http://{address}/").stdout


def expect_answers_inside_and_outside(stage, members=_MEMBERS):
    stage.expect_answers(stage.guests["client"], stage.balancer["vip_address"], members)
    stage.expect_answers(stage.lab.outside, stage.floating_ip["floating_ip_address"], members)


def wait_for_floating_vip(stage):
    """The provider's agent learns of it from NB."""
    vip = f"{stage.floating_ip['floating_ip_address']}:80"
    wait_for(vip, lambda: vip in northbound.rows(stage.lab, "Load_Balancer")[0]["vips"])


def http_reaches_both_members(stage):
    stage.balancer = stage.add("loadbalancers", name="web", vip_subnet_id=stage.front["id"])
    listener = stage.add(
        "listeners", loadbalancer_id=stage.balancer["id"], protocol="TCP", protocol_port=80
    )
    stage.pool = stage.add(
        "pools", listener_id=listener["id"], protocol="TCP", lb_algorithm="SOURCE_IP_PORT"
    )
    for name in _MEMBERS:
        (fixed_ip,) = stage.named("ports", name)["fixed_ips"]
        where = {"address": fixed_ip["ip_address"], "subnet_id": fixed_ip["subnet_id"]}
        stage.add(f"pools/{stage.pool['id']}/members", name=name, protocol_port=80, **where)
    stage.expect_answers(stage.guests["client"], stage.balancer["vip_address"])


def http_reaches_both_members_through_a_floating_ip(stage):
    stage.floating_ip = stage.floating_ip_for(stage.balancer["vip_port_id"])
    wait_for_floating_vip(stage)
    expect_answers_inside_and_outside(stage)
    assert stage.api.get(f"floatingips/{stage.floating_ip['id']}")["status"] == "ACTIVE"


def explain_finds_no_fault_in_the_vips_port(stage):
    done = deuteron(stage.lab, "explain", "port", stage.balancer["vip_port_id"])
    assert done.returncode == 0, done.stdout + done.stderr


def a_member_also_answers_on_a_floating_ip_of_its_own(stage):
    own = stage.floating_ip_for(stage.named("ports", "right")["id"])
    stage.expect_answers(stage.lab.outside, own["floating_ip_address"], {"right"})
    expect_answers_inside_and_outside(stage)


def a_monitor_takes_a_dead_member_out(stage):
    timing = {"delay": 2, "timeout": 2, "max_retries": 1, "max_retries_down": 2}
    stage.add("healthmonitors", pool_id=stage.pool["id"], type="TCP", **timing)
    stage.wait_for_members(left="ONLINE", right="ONLINE")
    stage.daemons["left"].kill()
    stage.wait_for_members(left="ERROR", right="ONLINE")
    expect_answers_inside_and_outside(stage, {"right"})
    stage.serve_http("left")
    stage.wait_for_members(left="ONLINE", right="ONLINE")
    expect_answers_inside_and_outside(stage)


def a_repair_leaves_the_balancer_alone(stage):
    before = northbound.rows(stage.lab, "Load_Balancer")
    done = deuteron(stage.lab, "sync", "--mode=repair")
    assert done.returncode == 0, done.stdout + done.stderr
    assert northbound.rows(stage.lab, "Load_Balancer") == before
    expect_answers_inside_and_outside(stage)


def octavias_sync_restores_the_balancer_after_nb_is_lost(stage):
    lab, nb = stage.lab, stage.lab.central.nb
    nb.kill()
    nb.file.unlink()
    schema = lab.ovn.schema("ovn/ovn-nb.ovsschema")
    stage.command([lab.ovn.program("ovsdb-tool"), "create", nb.file, schema])
    nb.start()
    wait_for("Deuteron to heal NB", lambda: not northbound.sync_plan(lab), 60)
    member = stage.named("ports", "right")["fixed_ips"][0]["ip_address"]
    stage.expect_answers(stage.guests["client"], member, {"right"})
    assert not northbound.rows(lab, "Load_Balancer")
    assert not fetch(stage.guests["client"], stage.balancer["vip_address"])
    stage.command(stage.octavia_command("octavia-ovn-db-sync-util"))
    wait_for_floating_vip(stage)
    _wait_for_monitors(lab)
    expect_answers_inside_and_outside(stage)


def _wait_for_monitors(lab):
    """Octavia's statuses date from before the loss, so only SB tells when the members are back."""
    query = ("--bare", "--columns=status", "list", "Service_Monitor")
    wait_for("OVN's monitors", lambda: lab.central.sbctl(*query).split() == ["online"] * 2, 60)


def deleting_the_balancer_leaves_no_port_or_row(stage):
    stage.wait_until_active()
    stage.octavia.delete(f"lbaas/loadbalancers/{stage.balancer['id']}?cascade=true")
    wait_for("the balancer to go", lambda: not stage.octavia.get("lbaas/loadbalancers"), 60)
    assert not northbound.rows(stage.lab, "Load_Balancer")
    assert not [port for port in stage.lab.api.get("ports") if port["name"].startswith("ovn-lb")]
    assert stage.api.get(f"floatingips/{stage.floating_ip['id']}")["port_id"] is None


CHECKS = (
    http_reaches_both_members,
    http_reaches_both_members_through_a_floating_ip,
    a_member_also_answers_on_a_floating_ip_of_its_own,
    a_monitor_takes_a_dead_member_out,
    a_repair_leaves_the_balancer_alone,
    octavias_sync_restores_the_balancer_after_nb_is_lost,
    explain_finds_no_fault_in_the_vips_port,
    deleting_the_balancer_leaves_no_port_or_row,
)
