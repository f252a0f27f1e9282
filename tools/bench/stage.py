"""One control plane on a database and an OVN of its own, with a member's network to work on."""

import contextlib
import uuid

from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.lab import nova
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import LabError, wait_for
from deuteron.lab.server import merged
from harness import northbound
from harness.chassis import FakeChassis
from harness.sql_servers import MariaDbAsDeployed
from tools.bench import usage
from tools.conformance.cloud import SETTINGS
from tools.neutron import Neutron

PATIENCE = 900

_DURABLE = (
    "--innodb-flush-log-at-trx-commit=1",
    "--skip-debug-no-sync",
    "--innodb-log-file-size=96M",
)
_OVERRIDES = {
    "DEFAULT": {
        # Only Neutron's own, since a plug-in from another project could slow it down.
        "service_plugins": SETTINGS["DEFAULT"]["service_plugins"].partition(",taas")[0],
        "notify_nova_on_port_status_changes": True,
        "notify_nova_on_port_data_changes": True,
    },
    # A write that waits long for OVN is measured, and not answered early.
    "deuteron": {"ovn_wait": 60},
    "ml2_type_geneve": {"vni_ranges": "1:65535"},
    "quotas": {f"quota_{name}": -1 for name in ("port", "network", "subnet", "router")},
}


class Deuteron:
    def __init__(self, lab, config, out):
        lab.start_server(config, out and out / "deuteron.log")
        self.daemons = [lab.server]
        self.stop = lab.server.kill

    def start(self):
        if self.daemons[0].process.poll() is not None:
            self.daemons[0].start()


CONTENDERS = {"Deuteron": Deuteron, "Neutron": Neutron}


class Stage:
    def __init__(self, stack, contender, keystone, out, overrides=None):
        self._stack, self.sql = stack, stack.enter_context(MariaDbAsDeployed(*_DURABLE))
        self.lab = lab = stack.enter_context(Lab())
        own = {
            "database": {"connection": self.sql.new_database()},
            "keystone_authtoken": {**keystone.authtoken(), "interface": "public"},
        }
        config = merged(lab.config(), SETTINGS, _OVERRIDES, own, overrides or {})
        self._port = config["DEFAULT"]["bind_port"]
        self.chassis = FakeChassis(lab.ovn, lab.central.sb.remote)
        self.server = CONTENDERS[contender](lab, config, out)
        self.server.start()
        user = keystone.user("member")
        self.project_id, self._token = user.project_id, keystone.token(user)
        self.member = self.client()
        # Nova binds with a token of its own.
        self.service = self.client(keystone.token(keystone.user("admin", "service")))
        self.network = self.member.create("networks")
        self.member.create(
            "subnets", network_id=self.network["id"], ip_version=4, cidr="10.0.0.0/16"
        )
        self.ports = []

    def client(self, token=None):
        client = ApiClient(self._port, {"X-Auth-Token": token or self._token}, timeout=PATIENCE)
        return self._stack.enter_context(contextlib.closing(client))

    def create(self, client=None):
        body = {"port": {"network_id": self.network["id"]}}
        self.ports.append(port := send(client or self.member, "POST", "ports", body)["id"])
        return port

    def create_in_bulk(self, count, network=None):
        body = {"ports": [{"network_id": (network or self.network)["id"]}] * count}
        self.ports += (port["id"] for port in send(self.member, "POST", "ports", body))

    def bind(self, port_id):
        server = nova.Server(str(uuid.uuid4()), "vm", self.project_id, self.chassis.host)
        self.lab.nova.servers[server.id] = server
        values = {
            "binding:host_id": server.host,
            "device_id": server.id,
            "device_owner": "compute:a",
        }
        port = send(self.service, "PUT", f"ports/{port_id}", {"port": values})
        if port["binding:vif_type"] != "ovs":
            raise LabError(f"Port {port_id} is {port['binding:vif_type']}")

    def plug(self, port_ids):
        """Returns when Nova has heard of each."""
        self.chassis.claim(*port_ids)
        events, wanted = self.lab.nova.events, set(port_ids)
        wait_for(
            "Nova's events",
            lambda: wanted <= {e.port_id for e in events[:] if e.name == "network-vif-plugged"},
            PATIENCE,
        )
        return max(event.received_at for event in events[:] if event.port_id in wanted)

    def check_rows(self):
        (group,) = northbound.rows(self.lab, "Port_Group", name="neutron_pg_drop")
        if (count := len(northbound.as_list(group["ports"]))) != len(self.ports):
            raise LabError(f"NB secures {count} of {len(self.ports)} ports")

    def processes(self):
        return usage.family(*self.server.daemons)

    def rest(self):
        """So that no measurement pays for the one before."""
        central = self.lab.central
        busy = usage.family(central.northd, central.nb, central.sb) | self.processes()
        usage.wait_until_idle(busy, PATIENCE)


def send(client, method, path, body=None):
    reply = client.request(method, path, body)
    if reply.status >= 300 or PENDING_HEADER in reply.headers:
        raise LabError(f"{method} {path} did not land: {reply.status} {reply.body}")
    return next(iter(reply.body.values()))
