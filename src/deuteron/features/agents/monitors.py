"""Asks `deuteron agent` on a host about its switch."""

import contextlib
import uuid
import zlib
from typing import TypeVar

import msgspec

from deuteron.agent_protocol import monitor, sealing
from deuteron.core.errors import Unavailable
from deuteron.core.hosts import Host, Hosts, HostView

T = TypeVar("T")

_TIMEOUT = 10.0
_LARGEST_REPLY = 2**22


class NoAnswer(Unavailable):
    def __init__(self, reason: str) -> None:
        super().__init__("ServiceUnavailable", reason)


def runs_on(host: Host, view: HostView) -> bool:
    answered = host.notes.get(monitor.PING_KEY, "")
    is_number = answered.isascii() and answered.isdecimal() and len(answered) < 20
    return is_number and int(answered) >= min(view.last_ping_sent - 2, view.overdue_ping)


def down_tunnels(host: Host, view: HostView) -> dict[str, str]:
    """By the other end's chassis, the reason."""
    with contextlib.suppress(msgspec.DecodeError, KeyError):
        if runs_on(host, view):
            return msgspec.json.decode(host.notes[monitor.DOWN_TUNNELS_KEY], type=dict[str, str])
    return {}


async def ask(hosts: Hosts, host: Host, question: monitor.Question, result_type: type[T]) -> T:
    if not runs_on(host, hosts.view()):
        raise NoAnswer(f"no `deuteron agent` runs on {host.name}")
    id_, key = uuid.uuid4().hex, sealing.new_private_key()
    request = msgspec.json.encode(monitor.Request(question, sealing.public_key(key))).decode()
    sealed = await hosts.exchange(
        host.chassis, (monitor.REQUEST_PREFIX + id_, request), monitor.REPLY_PREFIX + id_, _TIMEOUT
    )
    if sealed is None:
        raise NoAnswer(f"the agent on {host.name} does not answer")
    try:
        plain = zlib.decompressobj().decompress(sealing.unseal(sealed, key), _LARGEST_REPLY)
        reply = msgspec.json.decode(plain, type=dict[str, object])
        if "error" in reply:
            raise NoAnswer(f"the agent on {host.name} says: {reply['error']}")
        return msgspec.convert(reply.get("result"), result_type)
    except (sealing.Unreadable, zlib.error, msgspec.DecodeError):
        raise NoAnswer(f"the reply of the agent on {host.name} cannot be read") from None
