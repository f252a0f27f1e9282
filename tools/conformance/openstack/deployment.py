"""Deuteron as a deployment tool would set it up: from a wheel, with the files in `files/`."""

import string
import sys
from pathlib import Path

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import Daemon, run
from deuteron.lab.server import free_port
from harness import wheel
from tools.conformance.daemons import PATIENCE, listens
from tools.conformance.openstack import relays

_FILES = Path(__file__).with_name("files")


class Deployment:
    """Takes the place of the lab's own server."""

    def __init__(self, lab, keystone, services, database, out):
        self._lab, self._out, self._home = lab, out, lab.home / "deployment"
        self.port, self.config = free_port(), {"database": {"connection": database}}
        self._program = wheel.make_environment(self._home, sys.executable, "mysql,rpc")
        # The clone must not stand in for the wheel.
        self._env = {"PYTHONPATH": "", "XDG_CACHE_HOME": str(self._home)}
        self._metadata_port = services.ports["nova-metadata"]
        self._values = {
            "api_port": self.port,
            "state": self._home / "state",
            "database": database,
            "bus_url": services.bus_url,
            "memcached_port": services.ports["memcached"],
            "keystone_url": keystone.url,
            "password": keystone.password,
            "service_user": keystone.service_user.name,
            "service_project": keystone.service_user.project_id,
            "admin_user": services.user.name,
            "admin_project": services.user.project_id,
            "physnet": PHYSNET,
            "northbound": lab.central.nb.remote,
            "southbound": lab.central.sb.remote,
            "metadata_port": self._metadata_port,
            "metadata_secret": lab.nova.metadata_secret,
        }

    def start_server(self):
        log = self._new_log("deuteron")
        files = self._render(self._home, ("neutron.conf", "ml2_conf.ini"), log=log)
        run([self._program, "db", "upgrade", *files], self._env, PATIENCE)
        server = self._spawn([self._program, "serve", *files], log)
        server.wait_until("the API", lambda: listens(self.port), PATIENCE)

    def replace_agent(self, host):
        host.agent.kill()
        relays.bring(self._lab.stack, host, self._metadata_port)
        log, names = self._new_log(f"agent-{host.name}"), ("neutron_ovn_metadata_agent.ini",)
        switch = f"unix:{host.home}/db.sock"
        files = self._render(host.home, ("neutron.conf", *names), log=log, switch=switch)
        self._spawn(host.namespace.command([self._program, "agent", *files]), log)

    def _new_log(self, name):
        (log := self._out / f"{name}.log").unlink(missing_ok=True)
        return log

    def _render(self, folder, names, **values):
        for name in names:
            template = string.Template((_FILES / name).read_text())
            (folder / name).write_text(template.substitute(self._values, **values))
        return [f"--config-file={folder / name}" for name in names]

    def _spawn(self, argv, log):
        daemon = Daemon(argv, log, self._env)
        self._lab.stack.callback(daemon.kill)
        return daemon
