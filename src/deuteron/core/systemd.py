"""Tells systemd that a `Type=notify` service has started, as sd_notify(3) describes."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify_ready() -> None:
    """Does nothing outside of such a service, or when called again."""
    # Programs that we start later must not speak for the service.
    if address := os.environ.pop("NOTIFY_SOCKET", ""):
        abstract = address.startswith("@")
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(b"READY=1", f"\0{address[1:]}" if abstract else address)
        except OSError as error:
            log.warning("Cannot tell systemd at %s that we have started: %s", address, error)
