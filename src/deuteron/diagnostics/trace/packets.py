"""A packet, and where it enters OVN."""

from dataclasses import dataclass
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.net.addresses import Address

# Where clients' own ports begin.
CLIENT_PORT = 49152
# Of a machine outside of the cloud. No port can have it, since it is reserved for documentation.
OUTSIDE_MAC = "00:00:5e:00:53:01"

_ECHO = {4: (8, 0), 6: (128, 129)}


@dataclass(frozen=True)
class Packet:
    source: Address
    target: Address
    # tcp, udp or icmp.
    protocol: str
    source_port: int = 0
    target_port: int = 0
    is_reply: bool = False

    def reply(self) -> "Packet":
        ports = self.target_port, self.source_port
        return Packet(self.target, self.source, self.protocol, *ports, is_reply=True)

    def __str__(self) -> str:
        if self.protocol == "icmp":
            return "an answer to a ping" if self.is_reply else "a ping"
        return f"{self.protocol.upper()} to port {self.target_port}"


class Entry(NamedTuple):
    # That of a network, or of a router.
    datapath_id: str
    # The name of one of its ports.
    port: str
    source_mac: str
    target_mac: str

    @property
    def datapath(self) -> str:
        return names.switch_name(self.datapath_id)


def microflow(entry: Entry, packet: Packet) -> str:
    version, protocol = packet.source.version, packet.protocol
    fields = {
        "inport": f'"{entry.port}"',
        "eth.src": entry.source_mac,
        "eth.dst": entry.target_mac,
        f"ip{version}.src": packet.source,
        f"ip{version}.dst": packet.target,
        "ip.ttl": 64,
    }
    if protocol == "icmp":
        fields[f"icmp{version}.type"] = _ECHO[version][packet.is_reply]
    else:
        fields |= {f"{protocol}.src": packet.source_port, f"{protocol}.dst": packet.target_port}
    return " && ".join(f"{name} == {value}" for name, value in fields.items())
