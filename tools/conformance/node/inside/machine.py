"""The machine that this runs on, in the roles of the lab's `Host` and `Central`."""

import socket
from pathlib import Path
from types import SimpleNamespace

from deuteron.lab.client import ApiClient
from deuteron.lab.compute import Compute
from deuteron.lab.nova import Nova
from deuteron.lab.processes import run

API_PORT = 9696
PATIENCE = 120

_SWITCH = {
    "hostname": "node",
    "ovn-remote": "tcp:127.0.0.1:6642",
    "ovn-encap-type": "geneve",
    "ovn-encap-ip": "127.0.0.1",
}


class Node:
    name = "node"
    home = Path("/root")
    # The virtual machine has no network device, so its own namespace is as sealed as a lab host.
    fabric = None
    namespace = SimpleNamespace(run=lambda *argv: run(argv))

    def __init__(self, stack):
        self.nova = Nova(stack)
        self.nova.token, self.nova.metadata_secret = "token", "secret"
        for port in (8774, 8775):
            self.nova.serve_on(socket.create_server(("127.0.0.1", port)))
        self.vsctl(
            "set", "Open_vSwitch", ".", *(f"external_ids:{k}={v}" for k, v in _SWITCH.items())
        )
        self.api = ApiClient(API_PORT, {"X-Project-Id": "a" * 32, "X-Roles": "admin,service"})
        self.compute = Compute(self.api, self.nova, self)
        self.networks, self.guests = [], []

    def vsctl(self, *args):
        return self._run("ovs-vsctl", *args)

    def nbctl(self, *args):
        return self._run("ovn-nbctl", *args)

    def sbctl(self, *args):
        return self._run("ovn-sbctl", *args)

    def systemctl(self, *args):
        return self._run("systemctl", *args)

    def show(self, unit, name):
        return self.systemctl("show", "--value", f"--property={name}", unit)

    def boot(self, network, name):
        """Up to its lease and its metadata."""
        port = self.compute.create_port(name, network["id"])
        guest = self.compute.boot(port, self)
        # Unlike the lab's datapath, the kernel's copes with checksum offload.
        guest.namespace.run("ethtool", "-K", "eth0", "tx", "on")
        self.compute.first_breath(guest)
        guest.name = name
        guest.ip = next(e["ip_address"] for e in port["fixed_ips"] if "." in e["ip_address"])
        return guest

    def _run(self, *argv):
        return run(argv, timeout=PATIENCE).strip()
