"""Two agents on one host may both be set up for a service that only one of them can run."""

import asyncio
import logging
import socket

log = logging.getLogger(__name__)


async def acquire(service: str) -> socket.socket:
    """It is held until the socket is closed."""
    lock, has_told = socket.socket(socket.AF_UNIX), False
    while True:
        try:
            lock.bind(f"\0deuteron-{service}")
        except OSError:
            if not has_told:
                log.info("Another agent runs the %s service here; waiting for it to end", service)
            has_told = True
            await asyncio.sleep(1)
        else:
            return lock
