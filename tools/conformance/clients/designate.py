"""Deuteron publishes the names of ports and floating IPs in real Designate"""

import ipaddress
import json
import shutil

import sqlalchemy as sa

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import LabError, wait_for
from deuteron.lab.server import merged, write_config
from harness.keystone import TOOLS
from harness.sql_servers import MariaDb
from tools import arguments
from tools.conformance import environments
from tools.conformance.clients.stage import ClientStage, run_checks
from tools.conformance.daemons import PATIENCE
from tools.conformance.openstack.services import PROGRAMS

_PREFIX = TOOLS / "designate"
_SERVICES = ("central", "mdns", "worker", "producer")
_ZONE = "example.org."


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    environments.install("designate", "apt:rabbitmq-server")
    return run_checks(Stage, CHECKS, args.out / "designate")


class Stage(ClientStage):
    def __init__(self, lab, keystone, out):
        super().__init__(lab, keystone, out, "designate-api", "designate-mdns")
        self._start_designate()
        port = self.ports["designate-api"]
        login = {**self.credentials(keystone.user("admin", "service")), "auth_type": "password"}
        self.start_deuteron(
            {
                "DEFAULT": {"external_dns_driver": "designate", "dns_domain": "cloud.test."},
                "ml2": {"extension_drivers": "port_security,subnet_dns_publish_fixed_ip"},
                "designate": {"url": f"http://127.0.0.1:{port}/v2", **login},
            }
        )
        self._designate = ApiClient(port)
        lab.stack.callback(self._designate.close)
        self.create_zone(self.user, _ZONE)
        self.network = self.api.create("networks", dns_domain=_ZONE)
        published = {"network_id": self.network["id"], "dns_publish_fixed_ip": True}
        for version, cidr in (4, "10.0.0.0/24"), (6, "2001:db8::/64"):
            self.api.create("subnets", published, ip_version=version, cidr=cidr)

    def ask(self, token, method, path, body=None, headers=None):
        headers = {"X-Auth-Token": token, **(headers or {})}
        reply = self._designate.request(method, f"/v2/{path}", body, headers)
        if reply.status >= 300:
            raise LabError(f"{method} {path}: {reply.status} {reply.body}")
        return reply.body

    def create_zone(self, user, name):
        zone = {"name": name, "email": "admin@example.org"}
        return self.ask(self.keystone.token(user), "POST", "zones", zone)

    def create_port(self, name, *addresses, **values):
        values |= {"network_id": self.network["id"], "fixed_ips": fixed_ips(*addresses)}
        return self.api.create("ports", values, dns_name=name)

    def records(self):
        """The addresses and pointers in every project's zones."""
        everywhere = {"X-Auth-All-Projects": "true"}
        found = self.ask(self.keystone.admin_token, "GET", "recordsets?limit=max", None, everywhere)
        return {
            (each["name"], each["type"], value, each["status"])
            for each in found["recordsets"]
            if each["type"] not in ("SOA", "NS")
            for value in each["records"]
        }

    def expect(self, *record_sets):
        """These and no others. ACTIVE means that Designate's name server has the change."""
        wanted = {(*record, "ACTIVE") for records in record_sets for record in records}
        try:
            wait_for("the records", lambda: self.records() == wanted, 90)
        except LabError as error:
            raise LabError(f"{error}: {wanted}, not {self.records()}") from None

    def wait_for_log(self, text):
        wait_for(f"{text!r} in the log", lambda: text in self.lab.server.log.read_text(), 60)

    def _start_designate(self):
        self.start_rabbitmq()
        mdns = {"host": "127.0.0.1", "port": self.ports["designate-mdns"]}
        sql = self.lab.stack.enter_context(MariaDb())
        database = sql.new_database()
        config = {
            "DEFAULT": {"transport_url": self.bus_url, "use_stderr": True, "state_path": self.home},
            "oslo_concurrency": {"lock_path": self.home},
            "storage:sqlalchemy": {"connection": database},
            "keystone_authtoken": self.keystone.authtoken(),
            "service:mdns": {"listen": "{host}:{port}".format(**mdns)},
            "service:worker": {"poll_delay": 0, "poll_retry_interval": 1},
            "producer_task:increment_serial": {"interval": 2},
        }
        # Without a number of workers, they fail to start.
        workers = {f"service:{name}": {"workers": 1} for name in _SERVICES}
        write_config(self.home / "designate.conf", merged(config, workers))
        shutil.copy(_PREFIX / "etc/designate/api-paste.ini", self.home)
        # With the fake back end, Designate's own mdns is the only name server.
        pool = {
            "name": "default",
            "ns_records": [{"hostname": "ns.example.net.", "priority": 1}],
            "nameservers": [mdns],
            "targets": [{"type": "fake", "masters": [mdns], "options": mdns}],
        }
        (pools := self.home / "pools.yaml").write_text(json.dumps([pool]))
        flag = f"--config-file={self.home}/designate.conf"
        manage = [_PREFIX / "bin/designate-manage", flag]
        self.command([*manage, "database", "sync"])
        self.wait_until_listening("rabbitmq")
        # The bus drops messages for a service that has yet to listen, so each waits for the last.
        statuses = f"SELECT service_name FROM {sa.make_url(database).database}.service_statuses"
        for name in _SERVICES:
            daemon = self.spawn(f"designate-{name}", [_PREFIX / f"bin/designate-{name}", flag])
            daemon.wait_until(name, lambda name=name: (name,) in sql.execute(statuses), PATIENCE)
        server = [_PREFIX / "bin/python", PROGRAMS / "wsgi_server.py", "designate.wsgi.api"]
        self.spawn(
            "designate-api",
            [*server, self.ports["designate-api"]],
            {"OS_DESIGNATE_CONFIG_DIR": str(self.home)},
        )
        self.wait_until_listening("designate-api")
        self.command([*manage, "pool", "update", f"--file={pools}"])


def fixed_ips(*addresses):
    return [{"ip_address": address} for address in addresses]


def named(name, *addresses):
    """The forward and reverse records of a name in the member's zone."""
    name, records = f"{name}.{_ZONE}", set()
    for address in map(ipaddress.ip_address, addresses):
        records.add((name, "A" if address.version == 4 else "AAAA", str(address)))
        records.add((f"{address.reverse_pointer}.", "PTR", name))
    return records


def a_ports_name_is_published_in_both_directions(stage):
    stage.port = stage.create_port("web", "10.0.0.5", "10.0.0.6", "2001:db8::5")
    stage.expect(named("web", "10.0.0.5", "10.0.0.6", "2001:db8::5"))
    # The reverse zones are the service's.
    zones = stage.ask(stage.keystone.token(stage.user), "GET", "zones")["zones"]
    assert [zone["name"] for zone in zones] == [_ZONE]


def the_records_follow_quick_changes(stage):
    path = f"ports/{stage.port['id']}"
    stage.api.update(path, dns_name="app")
    stage.api.update(path, dns_name="web")
    stage.api.update(path, fixed_ips=fixed_ips("10.0.0.7"))
    stage.expect(named("web", "10.0.0.7"))


def a_change_during_an_outage_arrives_afterwards(stage):
    stage.daemons["designate-api"].kill()
    stage.api.update(f"ports/{stage.port['id']}", dns_name="late")
    stage.wait_for_log("Cannot tell Designate")
    stage.daemons["designate-api"].start()
    stage.wait_until_listening("designate-api")
    stage.expect(named("late", "10.0.0.7"))


def a_floating_ip_has_its_own_name_or_its_ports(stage):
    api, public = stage.api, {"floating_network_id": stage.public["id"]}
    router = api.create("routers", external_gateway_info={"network_id": stage.public["id"]})
    # This network's fixed addresses are not published.
    network = api.create("networks", dns_domain=_ZONE)
    subnet = api.create("subnets", network_id=network["id"], ip_version=4, cidr="10.1.0.0/24")
    api.call("PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
    inside = api.create("ports", network_id=network["id"], dns_name="inside")
    borrowed = api.create("floatingips", public, port_id=inside["id"])
    own = api.create("floatingips", public, dns_name="own", dns_domain=_ZONE)
    stage.expect(
        named("late", "10.0.0.7"),
        named("inside", borrowed["floating_ip_address"]),
        named("own", own["floating_ip_address"]),
    )
    api.delete(f"ports/{inside['id']}")
    api.delete(f"floatingips/{own['id']}")
    stage.expect(named("late", "10.0.0.7"))


def deleting_a_port_removes_its_records(stage):
    stage.api.delete(f"ports/{stage.port['id']}")
    stage.expect()


def a_project_cannot_publish_in_anothers_zone(stage):
    stage.create_zone(stage.keystone.user("member"), "example.com.")
    refused = stage.create_port("web", "10.0.0.9", dns_domain="example.com.")
    stage.wait_for_log("Designate does not take web.example.com.")
    # Messages go in order, so the next name shows that the refused one is done with.
    later = stage.create_port("later", "10.0.0.10")
    stage.expect(named("later", "10.0.0.10"))
    for port in refused, later:
        stage.api.delete(f"ports/{port['id']}")
    stage.expect()


def a_users_own_record_is_neither_replaced_nor_deleted(stage):
    token, record = stage.keystone.token(stage.user), (f"mail.{_ZONE}", "A", "192.0.2.25")
    (zone,) = stage.ask(token, "GET", "zones")["zones"]
    values = {"name": record[0], "type": record[1], "records": [record[2]]}
    stage.ask(token, "POST", f"zones/{zone['id']}/recordsets", values)
    port = stage.create_port("mail", "10.0.0.11")
    stage.wait_for_log(f"Designate does not take mail.{_ZONE}")
    stage.api.delete(f"ports/{port['id']}")
    stage.create_port("last", "10.0.0.12")
    stage.expect({record}, named("last", "10.0.0.12"))


CHECKS = (
    a_ports_name_is_published_in_both_directions,
    the_records_follow_quick_changes,
    a_change_during_an_outage_arrives_afterwards,
    a_floating_ip_has_its_own_name_or_its_ports,
    deleting_a_port_removes_its_records,
    a_project_cannot_publish_in_anothers_zone,
    a_users_own_record_is_neither_replaced_nor_deleted,
)
