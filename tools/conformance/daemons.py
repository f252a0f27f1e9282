"""Other projects' programs around a lab, on loopback, and the RabbitMQ that they share."""

import socket
from pathlib import Path

from deuteron.lab.processes import Daemon
from deuteron.lab.server import free_port

RABBITMQ = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
PATIENCE = 600


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Daemons:
    def __init__(self, lab, out, *listeners):
        self._lab, self._out, self.daemons = lab, out, {}
        self.home = lab.home / "openstack"
        self.home.mkdir()
        self.ports = {name: free_port() for name in ("rabbitmq", "epmd", "erlang", *listeners)}
        self.bus_url = f"rabbit://guest:guest@127.0.0.1:{self.ports['rabbitmq']}/"
        self._env = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(self.home))

    def spawn(self, name, argv, env=None):
        (log := self._out / f"{name}.log").unlink(missing_ok=True)
        self.daemons[name] = Daemon(argv, log, {**self._env, **(env or {})})
        self._lab.stack.callback(self.daemons[name].kill)
        return self.daemons[name]

    def wait_until_listening(self, name):
        self.daemons[name].wait_until(name, lambda: listens(self.ports[name]), PATIENCE)

    def start_rabbitmq(self):
        self.spawn("epmd", ["epmd", "-address", "127.0.0.1", "-port", self.ports["epmd"]])
        self.wait_until_listening("epmd")
        paths = ("MNESIA_BASE", "LOG_BASE", "CONFIG_FILE", "CONF_ENV_FILE", "ENABLED_PLUGINS_FILE")
        env = {
            **{f"RABBITMQ_{name}": str(self.home / name.lower()) for name in paths},
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.ports["rabbitmq"]),
            "RABBITMQ_DIST_PORT": str(self.ports["erlang"]),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self.ports["epmd"]),
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            # Its script then becomes the server, which therefore ends when we do.
            "RUNNING_UNDER_SYSTEMD": "true",
        }
        self.spawn("rabbitmq", [RABBITMQ], env)
