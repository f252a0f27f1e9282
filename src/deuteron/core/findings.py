"""What `explain`, `trace` and `doctor` have to say. Programs may rely on `state` and `cause`."""

import time
from enum import StrEnum, auto

from msgspec import Struct


class State(StrEnum):
    OK = auto()
    WARNING = auto()
    BROKEN = auto()
    # There is nothing to check.
    SKIPPED = auto()
    # Something before it is broken.
    NOT_REACHED = auto()


class Finding(Struct, frozen=True):
    name: str
    state: State
    text: str
    time: str | None = None
    cause: str | None = None
    advice: str | None = None


class Chain(Struct, frozen=True):
    """The links that make one resource work, in order."""

    kind: str
    id: str
    name: str
    links: list[Finding]


class Explanation(Struct, frozen=True):
    # That of the first broken link.
    cause: str | None
    chains: list[Chain]


EXPLAINED_KINDS = ("port", "router", "floatingip", "server", "vpn", "address")


def ok(text: str, at: float | None = None) -> Finding:
    """It gets its name from whoever asked for it."""
    return Finding("", State.OK, text, timestamp(at))


def skipped(text: str) -> Finding:
    return Finding("", State.SKIPPED, text)


def warning(cause: str, text: str, advice: str, at: float | None = None) -> Finding:
    return Finding("", State.WARNING, text, timestamp(at), cause, advice)


def broken(cause: str, text: str, advice: str, at: float | None = None) -> Finding:
    return Finding("", State.BROKEN, text, timestamp(at), cause, advice)


def timestamp(at: float | None) -> str | None:
    if not at:
        return None
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(at))}.{int(at % 1 * 1000):03}Z"
