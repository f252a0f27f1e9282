"""Stock Neutron on a lab's OVN: its API, its maintenance worker and its metadata agents."""

import shutil
import socket
from contextlib import closing
from pathlib import Path

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import Daemon, environment, run, wait_for
from deuteron.lab.server import merged, write_config
from tools.conformance.environments import install

PATIENCE = 900

_FIREWALLS = (
    "FIREWALL_V2:fwaas_db:"
    "neutron_fwaas.services.firewall.service_drivers.ovn.firewall_l3_driver.OVNFwaasDriver:default"
)


_VPNS = (
    "VPN:strongswan:neutron_vpnaas.services.vpn.service_drivers.ovn_ipsec.IPsecOvnVPNDriver:default"
)


class Neutron:
    def __init__(self, lab, config, out):
        self._lab, self._out, self.daemons = lab, out, []
        self._programs = install("neutron").parent
        self.port = config["DEFAULT"]["bind_port"]
        self._workers = config["DEFAULT"]["api_workers"]
        # Distributions ship python-ovs with its C parser, and PyPI does not.
        (package,) = self._programs.parent.glob("lib/*/site-packages/ovs")
        for parser in Path("/usr/lib/python3/dist-packages/ovs").glob("_json*.so"):
            if not (package / parser.name).exists():
                shutil.copy(parser, package)
        home = lab.home / "neutron"
        home.mkdir()
        self.file = home / "neutron.conf"
        self._env = {
            "OS_NEUTRON_CONFIG_FILES": str(self.file),
            **dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME"), str(home)),
        }
        paste = shutil.copy(self._programs.parent / "etc/neutron/api-paste.ini", home)
        own = {
            "DEFAULT": {
                **{"api_paste_config": paste, "state_path": home, "use_stderr": True},
                **{"transport_url": "fake://", "rpc_workers": 0},
            },
            "service_providers": {"service_provider": f"{_FIREWALLS}\nservice_provider = {_VPNS}"},
            "oslo_concurrency": {"lock_path": home / "locks"},
            "oslo_messaging_notifications": {"driver": "noop"},
        }
        # This Neutron has no tap-as-a-service.
        plugins = (
            config["DEFAULT"]["service_plugins"].replace(",taas", "").replace(",tapmirror", "")
        )
        write_config(self.file, merged(config, own, {"DEFAULT": {"service_plugins": plugins}}))
        self.run("neutron-db-manage", "upgrade", "heads")

    def run(self, program, *args):
        argv = [self._programs / program, f"--config-file={self.file}", *args]
        return run(argv, self._env, PATIENCE)

    def start(self):
        # The workers of a killed server hold its port a little longer.
        wait_for("the port", self._is_port_free)
        self._spawn("neutron-ovn-maintenance-worker", f"--config-file={self.file}")
        api = self._spawn(
            "uwsgi",
            *(
                "--master",
                "--die-on-term",
                "--lazy-apps",
                "--enable-threads",
                f"--processes={self._workers}",
            ),
            *("--disable-logging", "--buffer-size=65535", "--add-header=Connection: close"),
            *(f"--http-socket=127.0.0.1:{self.port}", f"--virtualenv={self._programs.parent}"),
            "--module=neutron.wsgi.api:application",
        )
        api.wait_until("Neutron", self._answers, PATIENCE)

    def stop(self):
        while self.daemons:
            self.daemons.pop().kill()

    def replace_agent(self, host):
        """Neutron's metadata agent takes the place of the lab's."""
        host.agent.kill()
        agent = start_metadata_agent(host, self._programs / "neutron-ovn-metadata-agent")
        self._lab.stack.callback(agent.kill)
        return agent

    def end_proxies(self, host):
        """They outlive their agent. Each has noted its id, which is one of the lab's own."""
        host.namespace.script("kill $(cat /run/agent/external/pids/*.pid.haproxy)")

    def _spawn(self, program, *args):
        daemon = Daemon([self._programs / program, *args], self._out / f"{program}.log", self._env)
        self._lab.stack.callback(daemon.kill)
        self.daemons.append(daemon)
        return daemon

    def _is_port_free(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) != 0

    def _answers(self):
        try:
            with closing(ApiClient(self.port)) as client:
                return client.request("GET", "/").status == 200
        except OSError:
            return False


def start_metadata_agent(host, program):
    """From the same file as ours, and otherwise with its defaults."""
    extra = host.home / "neutron.ini"
    # It is root already.
    write_config(
        extra, {"agent": {"root_helper": "env"}, "oslo_concurrency": {"lock_path": "/run/agent"}}
    )
    # It looks its haproxies up by id, and so needs the lab's own /proc. Its namespaces are shared.
    host.namespace.script(
        "mkdir -p /run/netns /run/agent", "mount --bind --make-shared /run/netns /run/netns"
    )
    argv = [
        *("unshare", "--mount-proc", "--propagation=unchanged", program),
        *(f"--config-file={file}" for file in (host.agent_config, extra)),
    ]
    env = {"PATH": f"{program.parent}:{environment()['PATH']}", "XDG_CACHE_HOME": str(host.home)}
    return Daemon(host.namespace.command(argv), host.home / "neutron.log", env)
