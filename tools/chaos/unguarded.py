"""`deuteron`, with one of its guards patched out, to show that the checks would notice.

Run as `unguarded.py GUARD ARGUMENTS...`.
"""

import os
import sys
import tempfile
from typing import Any


def _atomic_membership() -> None:
    """A port joins its groups in a second transaction."""
    from deuteron.core.ovsdb.client import Client

    transact = Client.transact

    async def in_two(self: Client, operations: Any) -> Any:
        mutates = (op for op in operations if (op["op"], op["table"]) == ("mutate", "Port_Group"))
        joins = [op for op in mutates if op["mutations"][0][0] == "ports"]
        results = await transact(self, [op for op in operations if op not in joins])
        return results + (await transact(self, joins) if joins else [])

    Client.transact = in_two


def _redelivery() -> None:
    """An event is sent once, whatever Nova answers."""
    from deuteron.core.outbox.sender import OutboxSender

    send = OutboxSender._send_under_lease

    async def once(self: OutboxSender, messages: Any, holder: str) -> list[int]:
        await send(self, messages, holder)
        return [message.id for message in messages]

    OutboxSender._send_under_lease = once


def _takeover() -> None:
    """A worker that gains a share, or reconnects, looks only at what changes from then on."""
    from deuteron.features.ports.status_observer import PortStatusObserver

    PortStatusObserver._note_reload = lambda _self: None


GUARDS = {
    "atomic-membership": _atomic_membership,
    "redelivery": _redelivery,
    "takeover": _takeover,
}

if __name__ == "__main__":
    # The patches import the metrics before `serve` can say where they are kept.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp()
    GUARDS[sys.argv[1]]()
    from deuteron.cli.main import main

    main(sys.argv[2:])
