"""Anything in the lab that has an `eth0` and can send packets."""

import socket
import subprocess

from deuteron.lab import processes
from deuteron.lab.namespaces import Namespace


class Machine:
    namespace: Namespace

    def run(self, *argv: str, timeout: float = 30) -> "subprocess.CompletedProcess[str]":
        processes.refuse_metadata_requests(argv)
        return processes.attempt(self.namespace.command(argv), timeout=timeout)

    def can_ping(self, address: str, *options: str) -> bool:
        return self.run("busybox", "ping", "-c1", "-W1", *options, address).returncode == 0

    def can_connect(self, other: "Machine", address: str, port: int, timeout: float = 1.0) -> bool:
        return self.seen_as(other, address, port, timeout=timeout) is not None

    def seen_as(
        self, other: "Machine", address: str, port: int, to: int = 0, timeout: float = 1.0
    ) -> str | None:
        """The address from which the other sees a connection come, on port `to` if that differs.

        The other listens meanwhile, so that only the network can stand in the way.
        """
        processes.refuse_metadata_requests([address])
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with other.namespace.socket(family) as listener, self.namespace.socket(family) as client:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(("", to or port))
            listener.listen()
            for each in (client, listener):
                each.settimeout(timeout)
            try:
                client.connect((address, port))
                accepted, (source, *_) = listener.accept()
            except OSError:
                return None
            accepted.close()
            return str(source)


class Outside(Machine):
    """The next hop of the physical network's flat segment, with "the internet" behind it."""

    CIDR = "203.0.113.0/24"
    NEXT_HOP = "203.0.113.1"
    FAR_AWAY = "198.51.100.1"

    def __init__(self, fabric: Namespace) -> None:
        self.namespace = Namespace(fabric)
        fabric.script(
            f"ip link add outside up master provider "
            f"type veth peer name eth0 netns {self.namespace.path}"
        )
        self.namespace.script(
            "ethtool -K eth0 tx off",
            f"ip addr add {self.NEXT_HOP}/24 dev eth0",
            f"ip addr add {self.FAR_AWAY}/32 dev lo",
            "ip link set eth0 up",
        )
