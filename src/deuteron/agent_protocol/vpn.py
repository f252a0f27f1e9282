"""A router's VPN gateway as its host is to run it, and what that host reports."""

from enum import StrEnum, auto

from msgspec import Struct

# In the external_ids of the gateway's port: a sealed `Gateway`.
GATEWAY_KEY = "deuteron:vpn"

# In Chassis_Private: the agent's public key, and a number that changes, followed by how often.
PUBLIC_KEY = "deuteron:vpn-key"
HEARTBEAT_KEY = "deuteron:vpn-heartbeat"
# Also there, before a router's id: a `Report`.
REPORT_PREFIX = "deuteron:vpn-report:"

TRANSIT_CIDR, ROUTERS_ADDRESS, GATEWAYS_ADDRESS = "169.254.0.0/28", "169.254.0.1", "169.254.0.2"


class TunnelState(StrEnum):
    UP = auto()
    DISABLED = auto()
    # It only responds, and the peer has not called.
    WAITING = auto()
    CONNECTING = auto()
    WRONG_KEY = auto()
    NO_PROPOSAL = auto()
    WRONG_SUBNETS = auto()
    UNRESOLVED = auto()
    # The host cannot run it.
    FAILED = auto()


# By connection.
Report = dict[str, TunnelState]


class Policy(Struct, frozen=True):
    """With the API's names for algorithms."""

    encryption: str
    authentication: str
    group: str
    lifetime: int


class Ike(Struct, frozen=True):
    """Connections that agree in all of this share one IKE session."""

    peer_address: str
    peer_id: str
    local_id: str
    psk: str
    version: int
    is_aggressive: bool
    policy: Policy
    # 0: the peer is not probed.
    dpd_interval: int
    dpd_timeout: int

    def __repr__(self) -> str:
        return f"Ike({self.peer_address!r})"


class Connection(Struct, frozen=True):
    id: str
    is_enabled: bool
    initiates: bool
    ike: Ike
    protocol: str
    mode: str
    policy: Policy
    mtu: int
    local_cidrs: tuple[str, ...]
    peer_cidrs: tuple[str, ...]


class Interface(Struct, frozen=True):
    port_id: str
    mac: str
    mtu: int
    # With their prefix lengths.
    addresses: tuple[str, ...]
    next_hops: tuple[str, ...]


class Gateway(Struct, frozen=True):
    router_id: str
    external: Interface
    transit: Interface
    connections: tuple[Connection, ...]
