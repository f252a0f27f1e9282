"""Deuteron among the real services, and the ways in which the checks drive them."""

import contextlib
import io
import json
import os
import shlex
import subprocess

from openstackclient.shell import OpenStackShell

from deuteron.lab.client import ApiClient
from deuteron.lab.guests import Guest
from deuteron.lab.processes import LabError, environment, run, wait_for
from tools.conformance.openstack.deployment import Deployment
from tools.conformance.openstack.hypervisor import Hypervisor
from tools.conformance.openstack.services import NEUTRON, NOVA, PATIENCE, PROGRAMS

# Of each host's bridge, in kbit/s. Only the second has room for a large guarantee.
BANDWIDTHS = (1000, 10000)

# A killed broker delivers a message again, and oslo.messaging never acknowledges the duplicate.
# With the files' prefetch count of 1, the listener would then hear nothing more.
_LISTENER = {"OS_OSLO_MESSAGING_RABBIT__RABBIT_QOS_PREFETCH_COUNT": "100"}


class Stage:
    def __init__(self, lab, keystone, services, database, out):
        self.lab, self.services, self._keystone, self.out = lab, services, keystone, out
        # The last host is kept for the real hypervisor, and has no physical network.
        self.hosts = {host.name: host for host in lab.hosts[:-1]}
        lab.hosts[-1].vsctl("remove", "Open_vSwitch", ".", "external_ids", "ovn-bridge-mappings")
        token = {"X-Auth-Token": keystone.admin_token}
        self.nova = ApiClient(services.ports["nova-api"], token)
        self._placement = ApiClient(
            services.ports["placement"], {**token, "OpenStack-API-Version": "placement 1.37"}
        )
        for name in [name for name in os.environ if name.startswith("OS_")]:
            del os.environ[name]
        os.environ["no_proxy"] = "127.0.0.1"
        self._start_deuteron(database)
        services.start_sriov_agent(lab.hosts[0].name)
        self._start_agents_code()
        for host, kbps in zip(self.hosts.values(), BANDWIDTHS, strict=True):
            options = (
                f"resource_provider_bandwidths=br-ex:{kbps}:{kbps},"
                f"resource_provider_hypervisors=br-ex:{host.name}"
            )
            host.vsctl("set", "Open_vSwitch", ".", f'external_ids:ovn-cms-options="{options}"')
        for name in self.hosts:
            self.wait(name, lambda name=name: self._has_compute(name))
        services.manage_nova("cell_v2", "discover_hosts")
        self.openstack("flavor create --ram 64 --disk 1 small")
        self.on_the_bus("heard")

    def start_hypervisor(self):
        host, services = self.lab.hosts[-1], self.services
        ports = [
            *(self._keystone.port, self.lab.server.port, services.glance.server_port),
            *(services.ports[name] for name in ("rabbitmq", "placement")),
        ]
        hypervisor = Hypervisor(self.lab.stack, host, services, ports)
        self.wait(host.name, lambda: self._has_compute(host.name))
        services.manage_nova("cell_v2", "discover_hosts")
        return hypervisor

    def openstack(self, line):
        """Runs the `openstack` client as the admin. Returns what it shows, as JSON."""
        words = shlex.split(line)
        shows = {"create", "show", "list"} & set(words)
        login = [
            *(f"--os-auth-url={self._keystone.url}", f"--os-password={self._keystone.password}"),
            *("--os-username=admin", "--os-project-name=admin", "--os-auth-type=password"),
            *("--os-user-domain-id=default", "--os-project-domain-id=default"),
        ]
        shown, complaint = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(shown), contextlib.redirect_stderr(complaint):
            status = OpenStackShell().run([*login, *words, *(["-f", "json"] if shows else [])])
        with (self.out / "commands.log").open("a") as log:
            log.write(f"$ openstack {line}\n{shown.getvalue()}{complaint.getvalue()}\n")
        if status:
            raise LabError(f"openstack {line}: {complaint.getvalue().strip()}")
        return json.loads(shown.getvalue()) if shows else None

    def update_as_nova(self, path, values):
        """Only a service may write a binding's profile."""
        token = {"X-Auth-Token": self._keystone.token(self.services.user)}
        with contextlib.closing(ApiClient(self.lab.server.port, token)) as api:
            return api.update(path, values)

    def placement(self, path):
        """The reply's main part. None if there is no such thing."""
        reply = self._placement.request("GET", f"/{path}")
        if reply.status == 404:
            return None
        steps = path.partition("?")[0].split("/")
        return reply.body.get(steps[-1], reply.body.get(steps[0], reply.body))

    def wait(self, what, condition):
        return wait_for(what, condition, PATIENCE / 4)

    def wait_for_server(self, server_id, status, host=None):
        def settled():
            server = self.nova.get(f"/v2.1/servers/{server_id}")
            if server["status"] == "ERROR" != status:
                raise LabError(f"The server has failed: {server.get('fault')}")
            is_there = host in (None, server["OS-EXT-SRV-ATTR:host"])
            is_idle = not server["OS-EXT-STS:task_state"]
            return server["status"] == status and is_there and is_idle and server

        return self.wait(f"server {server_id} to be {status}", settled)

    def wait_for_port(self, port_id, status):
        self.wait(
            f"port {port_id} to be {status}",
            lambda: self.lab.api.get(f"ports/{port_id}")["status"] == status,
        )

    def has_logged(self, service, text):
        return text in (self.out / f"{service}.log").read_text(errors="replace")

    def plug(self, port_id, host):
        """The fake hypervisor has no guests, so the lab makes one, and os-vif plugs it."""
        port = self.lab.api.get(f"ports/{port_id}")
        guest = Guest(host, port_id, port["mac_address"])
        self.lab.stack.callback(guest.namespace.close)
        remote = f"unix:{host.home}/db.sock"
        argv = [NOVA / "python", PROGRAMS / "plug.py", remote, json.dumps(port)]
        run(host.namespace.command(argv), {"XDG_CACHE_HOME": str(host.home)}, PATIENCE)
        guest.power_on()
        return guest

    def on_the_bus(self, method, **arguments):
        print(json.dumps([method, arguments]), file=self._agents_code.stdin, flush=True)
        if not (line := self._agents_code.stdout.readline()):
            raise LabError(f"{method} failed: see agent-calls.log")
        return json.loads(line)

    def _has_compute(self, host):
        # Nova 34 can lose a race among its own threads as it starts.
        if (daemon := self.services.daemons[f"nova-compute-{host}"]).process.poll() is not None:
            daemon.start()
        return self.placement(f"resource_providers?name={host}&resources=VCPU:1")

    def _start_deuteron(self, database):
        lab = self.lab
        (self.out / "commands.log").unlink(missing_ok=True)
        lab.server = Deployment(lab, self._keystone, self.services, database, self.out)
        lab.server.start_server()
        for host in lab.hosts:
            lab.server.replace_agent(host)
        self._keystone.list_networking_api(lab.server.port)
        lab.api = ApiClient(lab.server.port, {"X-Auth-Token": self._keystone.admin_token})

    def _start_agents_code(self):
        argv = [NEUTRON / "python", PROGRAMS / "agent_calls.py", self.services.home / "sriov.conf"]
        with (self.out / "agent-calls.log").open("w") as log:
            self._agents_code = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *argv],
                env=environment({"XDG_CACHE_HOME": str(self.services.home), **_LISTENER}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.lab.stack.callback(self._agents_code.wait)
        self.lab.stack.callback(self._agents_code.kill)
