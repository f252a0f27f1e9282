"""What the agent and its proxy say to each other."""

from typing import Annotated

from msgspec import Meta, Struct

from deuteron.core.config.agent import Account, GuestLimits, NovaMetadata

# In place of a network's id: the socket's peers name the network and the caller in headers.
FROM_HAPROXY = ""
NETWORK_HEADER = "X-OVN-Network-ID"
ADDRESS_HEADER = "X-Forwarded-For"


class Identity(Struct, frozen=True):
    port_id: str
    instance_id: str
    project_id: str
    signature: str


class _Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Start(_Message, frozen=True):
    nova: NovaMetadata
    limits: GuestLimits
    account: Account | None
    # The path that haproxy, as the same user, must be able to reach.
    unix_socket: str


class Started(_Message, frozen=True):
    failure: str = ""


class Listen(_Message, frozen=True):
    """Comes with all the sockets that the network has now, perhaps none."""

    network_id: str


class Who(_Message, frozen=True):
    network_id: str
    address: str


class Caller(_Message, frozen=True):
    question: Who
    # Or why there is none.
    identity: Identity | str


class Served(_Message, frozen=True):
    # Each one's status, and the seconds that it took.
    replies: list[tuple[Annotated[int, Meta(ge=100, le=599)], float]]


class Complaint(_Message, frozen=True):
    """For the log, which the proxy may not open."""

    text: str


ToProxy = Start | Listen | Caller
FromProxy = Started | Who | Served | Complaint
