"""Sends a probe as if a guest had, and notes on which of this host's devices it appears."""

import array
import asyncio
import contextlib
import socket
import struct

from deuteron.agent.monitor import ofctl
from deuteron.agent.switch import Switch
from deuteron.agent_protocol.monitor import MARKER_LENGTH, Sighting

_SECONDS_WATCHED = 30.0
_MOST_WATCHED = 8
_MOST_SIGHTINGS = 64
_ETH_P_ALL = 3
_SO_ATTACH_FILTER = 26


class Probes:
    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._sockets: dict[bytes, socket.socket] = {}

    def watch(self, marker: bytes) -> None:
        if len(self._sockets) >= _MOST_WATCHED:
            raise OSError(f"{_MOST_WATCHED} probes are already under way")
        kind = socket.SOCK_RAW | socket.SOCK_NONBLOCK
        listener = socket.socket(socket.AF_PACKET, kind, socket.htons(_ETH_P_ALL))
        self._sockets[marker] = listener
        asyncio.get_running_loop().call_later(_SECONDS_WATCHED, self._close, marker)
        _accept_only(listener, marker)
        # These came before the filter.
        with contextlib.suppress(BlockingIOError):
            while listener.recv(1):
                pass

    async def send(self, port_id: str, frame: bytes) -> None:
        if (number := self._switch.openflow_ports.get(port_id)) is None:
            raise LookupError("the port has no interface of its own there")
        packet = f"in_port={number} packet={frame.hex()} actions=table"
        await ofctl.run("packet-out", self._switch.bridge_name, packet)

    def report(self, marker: bytes) -> list[Sighting]:
        found: list[Sighting] = []
        with contextlib.suppress(BlockingIOError):
            while len(found) < _MOST_SIGHTINGS:
                _, (device, _, kind, *_) = self._sockets[marker].recvfrom(1)
                port_id = self._switch.port_on(device)
                found.append(Sighting(device, kind == socket.PACKET_OUTGOING, port_id))
        self._close(marker)
        return found

    def _close(self, marker: bytes) -> None:
        if listener := self._sockets.pop(marker, None):
            listener.close()


def _accept_only(listener: socket.socket, marker: bytes) -> None:
    """A classic BPF program. The marker ends the frame, inside a tunnel too."""
    high, low = struct.unpack("!II", marker)
    instructions = (
        (0x80, 0, 0, 0),  # A = the frame's length
        (0x14, 0, 0, MARKER_LENGTH),  # A -= k
        (0x07, 0, 0, 0),  # X = A
        (0x40, 0, 0, 0),  # A = the word at X
        (0x15, 0, 3, high),  # unless A == k, refuse
        (0x40, 0, 0, 4),  # A = the word at X + 4
        (0x15, 0, 1, low),  # unless A == k, refuse
        (0x06, 0, 0, 1),  # accept
        (0x06, 0, 0, 0),  # refuse
    )
    code = array.array("B", b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), code.buffer_info()[0])
    listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
