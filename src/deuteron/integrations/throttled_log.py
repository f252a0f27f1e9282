"""A sender tries again every few seconds, and must not fill the log meanwhile."""

import logging


class ThrottledLog:
    """Logs a reason once, until it changes or the service has answered."""

    def __init__(self, log: logging.Logger, consequence: str) -> None:
        self._log = log
        self._consequence = consequence
        self._last: str | None = None

    def report(self, reason: str) -> None:
        if reason != self._last:
            self._log.warning("%s: %s", self._consequence, reason)
        self._last = reason

    def clear(self) -> None:
        self._last = None
