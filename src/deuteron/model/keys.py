"""A key names the smallest thing that is reconciled: one resource and the NB rows it owns."""

from enum import StrEnum
from typing import NamedTuple


class KeyKind(StrEnum):
    """The kinds of resource that have NB rows, each after those that its rows refer to."""

    GLOBAL = "global"
    NETWORK = "network"
    SEGMENT = "segment"
    SUBNET = "subnet"
    ROUTER = "router"
    ADDRESS_GROUP = "address_group"
    SECURITY_GROUP = "security_group"
    SECURITY_GROUP_RULE = "security_group_rule"
    PORT = "port"
    FLOATING_IP = "floatingip"
    # All names on one network.
    DNS = "dns"
    # One load balancer of a floating IP's port forwardings; see `names.forwarding_ids`.
    FORWARDING = "forwarding"

    # An enum's own is written in Python, and keys are hashed all the time.
    __hash__ = str.__hash__


class Key(NamedTuple):
    kind: KeyKind
    id: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"

    @staticmethod
    def parse(text: str) -> "Key":
        kind, _, id_ = text.partition(":")
        return Key(KeyKind(kind), id_)


# Owns the rows that belong to no resource.
GLOBAL_KEY = Key(KeyKind.GLOBAL, "cloud")
