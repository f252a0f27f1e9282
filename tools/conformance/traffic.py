"""Numbered pings, each of which must be answered."""

import contextlib
import os
import select
import socket
import struct
import threading
import time

from deuteron.lab.processes import wait_for

_INTERVAL = 0.05
# Sequence numbers have 16 bits.
_MOST = 60000
_ECHO, _REPLY = 8, 0


class Pings:
    def __init__(self, source, address):
        self._socket = source.namespace.socket(kind=socket.SOCK_RAW, protocol=socket.IPPROTO_ICMP)
        self._address, self._id = address, int.from_bytes(os.urandom(2))
        self._is_over, self._thread = threading.Event(), threading.Thread(target=self._run)
        self._answered, self._sent_at = set(), []
        # Neighbours are learnt at the cost of the first packets.
        wait_for(f"an answer from {address}", lambda: source.can_ping(address), 120)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()
        self._listen(lambda: self.lost, 10)
        self._socket.close()

    @property
    def sent(self):
        return len(self._sent_at)

    @property
    def lost(self):
        """When each was sent."""
        return [at for number, at in enumerate(self._sent_at) if number not in self._answered]

    def _run(self):
        while not self._is_over.is_set() and self.sent < _MOST:
            checksum = -((_ECHO << 8) + self._id + self.sent) % 0xFFFF
            packet = struct.pack("!BBHHH", _ECHO, 0, checksum, self._id, self.sent)
            self._sent_at.append(time.monotonic())
            with contextlib.suppress(OSError):
                self._socket.sendto(packet, (self._address, 0))
            self._listen(lambda: True, _INTERVAL)

    def _listen(self, goes_on, seconds):
        deadline = time.monotonic() + seconds
        while goes_on() and (left := deadline - time.monotonic()) > 0:
            if select.select([self._socket], [], [], left)[0]:
                packet = self._socket.recv(200)
                kind, _, _, id_, number = struct.unpack_from("!BBHHH", packet, packet[0] % 16 * 4)
                if (kind, id_) == (_REPLY, self._id):
                    self._answered.add(number)
