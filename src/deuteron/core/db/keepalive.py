"""Has the kernel give up a SQL server whose host has gone silent, as in a failover.

Left alone, it would wait for hours. A limit on the time for an answer would also end a long
statement on a healthy server.
"""

import os
import socket
from typing import Any

_SILENT_SECONDS = 15
_PROBE_SECONDS = 5


def watch(connection: Any, _record: Any) -> None:
    # PyMySQL has no public way to its socket.
    holder = getattr(connection, "_sock", connection)
    with socket.socket(fileno=os.dup(holder.fileno())) as duplicate:
        if duplicate.family != socket.AF_UNIX:
            duplicate.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_SECONDS)
            duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, _PROBE_SECONDS)
            duplicate.setsockopt(
                socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _SILENT_SECONDS * 1000
            )
