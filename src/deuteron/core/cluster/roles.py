from enum import StrEnum, auto


class Role(StrEnum):
    """The work that a server takes on."""

    API = auto()
    # It writes NB, and takes a share of port statuses, drift, gateways and the outbox.
    MAINTENANCE = auto()
    # It may become the leader.
    PERIODIC = auto()
    # It answers SR-IOV agents, if the files ask for them.
    RPC = auto()


# A server with either has an OVN worker.
OVN_ROLES = frozenset({Role.MAINTENANCE, Role.PERIODIC})
