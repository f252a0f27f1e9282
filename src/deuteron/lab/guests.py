"""A guest is a namespace with the kernel's own network stack, on a veth into a host's bridge."""

import http.client
import socket
import subprocess

from deuteron.core import names
from deuteron.lab import processes
from deuteron.lab.hosts import Host
from deuteron.lab.machines import Machine
from deuteron.lab.namespaces import Namespace

# Guests share the machine's files, so a lease must leave the resolver file alone.
_APPLY_LEASE = """#!/bin/sh
[ "$1" = bound ] || exit 0
ip -4 addr flush dev "$interface"
ip addr add "$ip/$mask" dev "$interface"
[ -z "$mtu" ] || ip link set "$interface" mtu "$mtu"
set -- ${staticroutes:-${router:+0.0.0.0/0 $router}}
while [ $# -gt 1 ]; do
    ip route replace "$1" via "$2" dev "$interface" onlink
    shift 2
done
for name in ip mask router dns domain mtu lease staticroutes tftp bootfile ntpsrv; do
    echo "lease $name $(printenv "$name")"
done
"""
_ASKED_FOR = ("staticroutes", "mtu", "tftp", "bootfile", "ntpsrv")


class Guest(Machine):
    def __init__(self, host: Host, port_id: str, mac: str, bridge: str = "br-int") -> None:
        self.host = host
        self.port_id = port_id
        self._bridge = bridge
        self._device = f"tap{port_id[:11]}"
        self.namespace = Namespace(host.fabric)
        host.namespace.run(
            *("ip", "link", "add", self._device, "up", "type", "veth"),
            *("peer", "name", "eth0", "address", mac, "netns", self.namespace.path),
        )
        # The userspace datapath does not fill in checksums.
        self.namespace.run("ethtool", "-K", "eth0", "tx", "off")

    def plug(self) -> None:
        """What os-vif does for Nova."""
        self.host.vsctl(
            *("--may-exist", "add-port", self._bridge, self._device),
            *("--", "set", "Interface", self._device, f"external_ids:iface-id={self.port_id}"),
        )

    def unplug(self) -> None:
        self.host.vsctl("--if-exists", "del-port", self._device)

    def power_on(self) -> None:
        self.namespace.run("ip", "link", "set", "eth0", "up")

    def destroy(self) -> None:
        self.unplug()
        self.host.namespace.run("ip", "link", "del", self._device)
        self.namespace.close()

    def run(self, *argv: str, timeout: float = 30) -> "subprocess.CompletedProcess[str]":
        """A guest alone may ask for the metadata addresses."""
        return processes.attempt(self.namespace.command(argv), timeout=timeout)

    def lease(self, tries: int = 10, *options: str) -> dict[str, str] | None:
        """Runs a real DHCP client, and returns what it was told."""
        script = self.host.home / "apply-lease"
        if not script.exists():
            script.write_text(_APPLY_LEASE)
            script.chmod(0o755)
        asked = [word for option in _ASKED_FOR for word in ("-O", option)]
        timing = ["-t", str(tries), "-T", "1"]
        done = self.run(
            "busybox", "udhcpc", "-fqn", "-i", "eth0", *timing, *asked, *options, "-s", str(script)
        )
        lines = [
            line.split(" ", 2) for line in done.stdout.splitlines() if line.startswith("lease ")
        ]
        return {name: value for _, name, value in lines} if done.returncode == 0 else None

    def connect_to_metadata(self, ip_version: int = 4, timeout: float = 5) -> socket.socket:
        connection = self.namespace.socket(socket.AF_INET6 if ip_version == 6 else socket.AF_INET)
        try:
            connection.settimeout(timeout)
            # This gives a link-local address its scope.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
            address = names.METADATA_IPV6 if ip_version == 6 else names.METADATA_IPV4
            connection.connect((address, 80))
        except OSError:
            connection.close()
            raise
        return connection

    def metadata_client(
        self, ip_version: int = 4, timeout: float = 5
    ) -> http.client.HTTPConnection:
        """Good for one connection: another would be made from outside the guest."""
        client = http.client.HTTPConnection("metadata.invalid")
        client.auto_open = 0
        client.sock = self.connect_to_metadata(ip_version, timeout)
        return client

    def fetch_metadata(self, path: str, *wget_options: str) -> "subprocess.CompletedProcess[str]":
        url = f"http://{names.METADATA_IPV4}{path}"
        return self.run("timeout", "3", "busybox", "wget", "-q", "-O-", *wget_options, url)
