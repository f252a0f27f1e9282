"""Sends and catches Ethernet frames inside a lab machine."""

import contextlib
import ctypes
import socket
import struct
import time

_EVERYTHING, _SOL_PACKET, _AUXDATA, _HAS_TAG = 3, 263, 8, 0x10
BROADCAST = b"\xff" * 6


def mac_of(port):
    return bytes.fromhex(port["mac_address"].replace(":", ""))


def arp(mac, sender, target, *, opcode=1, ethertype=0x0806, tag=None):
    header = BROADCAST + mac + (struct.pack("!HH", 0x8100, tag) if tag else b"")
    body = struct.pack("!HHHBBH", ethertype, 1, 0x0800, 6, 4, opcode)
    return header + body + mac + socket.inet_aton(sender) + mac + socket.inet_aton(target)


def rarp(mac):
    """What QEMU sends when a guest has arrived."""
    return arp(mac, "0.0.0.0", "0.0.0.0", opcode=3, ethertype=0x8035)


class Wire(contextlib.AbstractContextManager):
    def __init__(self, machine, device="eth0"):
        self._socket = machine.namespace.socket(
            socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_EVERYTHING)
        )
        self._socket.setsockopt(_SOL_PACKET, _AUXDATA, 1)
        self._socket.settimeout(0.1)
        index = int(machine.namespace.run("ip", "-o", "link", "show", device).partition(":")[0])
        _bind(self._socket, index)

    def __exit__(self, *_):
        self._socket.close()

    def send(self, frame):
        # A socket that was bound while its link was down holds that error until it is read.
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        self._socket.send(frame)

    def catch(self, seconds=0.5):
        """Each frame that arrives meanwhile, and its VLAN tag, which the kernel has taken off."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                frame, ((_, _, about),), _, (_, _, kind, *_) = self._socket.recvmsg(2000, 64)
                status, *_, tci, _ = struct.unpack("IIIHHHH", about)
                if kind != socket.PACKET_OUTGOING:
                    yield frame, tci & 0xFFF if status & _HAS_TAG else None


def _bind(raw, index):
    """Python takes only a name, which it may look up in our own namespace."""
    address = struct.pack(
        "HHiHBB8s", socket.AF_PACKET, socket.htons(_EVERYTHING), index, 0, 0, 0, b""
    )
    assert ctypes.CDLL(None).bind(raw.fileno(), address, len(address)) == 0
