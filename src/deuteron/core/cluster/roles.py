from enum import StrEnum, auto


class Role(StrEnum):
    """The work that a server takes on."""

    API = auto()
    # Its share of port statuses, drift, abandoned keys, gateways and the outbox.
    MAINTENANCE = auto()
    # It may become the leader.
    PERIODIC = auto()
    # It answers SR-IOV agents, if the files ask for them.
    RPC = auto()
