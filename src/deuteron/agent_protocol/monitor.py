"""What a server asks a host's agent about its switch, and what the agent answers.

A request is a note in the host's row of Chassis_Private, and so is its reply. That needs no port
and no credentials beyond OVN's own. Every host can read that table, so a reply is encrypted.
"""

from enum import StrEnum, auto

from msgspec import Struct

# The number of the last ping that the agent has answered.
PING_KEY = "deuteron:monitor-sb-cfg"
# JSON: by the other end's chassis, why the tunnel to it is down.
DOWN_TUNNELS_KEY = "deuteron:down-tunnels"
# Each is followed by the request's id.
REQUEST_PREFIX, REPLY_PREFIX = "deuteron:request:", "deuteron:reply:"
# A probe's payload ends with its marker.
MARKER_LENGTH = 8


class CheckTunnel(Struct, tag=True):
    chassis: str


class TunnelState(StrEnum):
    UP = auto()
    DOWN = auto()
    # Its link is up, but no BFD session tests it.
    UNTESTED = auto()


class Tunnel(Struct):
    state: TunnelState
    reason: str = ""


class WatchProbe(Struct, tag=True):
    marker: bytes


class SendProbe(Struct, tag=True):
    port_id: str
    frame: bytes


class ReportProbe(Struct, tag=True):
    marker: bytes


class Sighting(Struct, frozen=True):
    device: str
    is_leaving: bool
    # The port whose device that is, if any.
    port_id: str


class CollectTraffic(Struct, tag=True):
    # The id of the last batch that the server has stored for this host.
    acknowledged: str


class Counts(Struct, frozen=True, array_like=True):
    """Ingress is towards the guests."""

    ingress_bytes: int = 0
    ingress_packets: int = 0
    egress_bytes: int = 0
    egress_packets: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.ingress_bytes + other.ingress_bytes,
            self.ingress_packets + other.ingress_packets,
            self.egress_bytes + other.egress_bytes,
            self.egress_packets + other.egress_packets,
        )


class Subject(Struct, frozen=True, array_like=True):
    """A port, or else the traffic through a router's gateways between two prefixes."""

    id: str
    inner: str = ""
    remote: str = ""


class Batch(Struct):
    """It is sent again, unchanged, until it is acknowledged."""

    id: str
    since: float
    until: float
    counts: list[tuple[Subject, Counts]]
    has_more: bool


class ListFlows(Struct, tag=True):
    port_id: str


class Flow(Struct, frozen=True):
    is_accepted: bool
    # As the port's security groups see it: ingress or egress.
    direction: str
    protocol: str
    source: str
    target: str
    target_port: int | None


class SeenFlow(Struct):
    flow: Flow
    packets: int
    first_at: float
    last_at: float


Question = CheckTunnel | WatchProbe | SendProbe | ReportProbe | CollectTraffic | ListFlows


class Request(Struct):
    question: Question
    # The reply is sealed for it.
    public_key: str
