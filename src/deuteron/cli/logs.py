"""Sets up the daemons' log, as text or as JSON."""

import json
import logging
import logging.handlers
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from deuteron.config.settings import Logging
from deuteron.model.errors import CannotStart
from deuteron.model.request_id import REQUEST_ID
from deuteron.model.text import harmless


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        message = harmless(record.message)
        request = f" [{request_id}]" if (request_id := REQUEST_ID.get()) else ""
        origin = f"{record.process} {record.levelname} {record.name}{request}"
        return f"{self.formatTime(record)} {origin} {message}"


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "process": record.process,
            "name": record.name,
            "request_id": REQUEST_ID.get() or None,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(settings: Logging, notices: Iterable[str] = ()) -> None:
    handler: logging.Handler = logging.StreamHandler()
    if settings.log_file or settings.log_dir:
        path = Path(settings.log_dir, settings.log_file or "deuteron.log")
        try:
            handler = logging.handlers.WatchedFileHandler(path, encoding="utf-8")
        except OSError as error:
            raise CannotStart(f"[DEFAULT] log_file: {path}: {error.strerror}") from None
    handler.setFormatter(_JsonFormatter() if settings.use_json else _Formatter())
    # No format shows these, and the logging HOWTO says to save their cost so.
    logging._srcfile, logging.logThreads, logging.logMultiprocessing = None, False, False
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("deuteron").setLevel(logging.DEBUG if settings.debug else logging.INFO)
    logging.getLogger("deuteron.ovsdb").setLevel(settings.ovsdb_log_level or logging.NOTSET)
    # The notification driver `log` writes there.
    logging.getLogger("oslo.messaging.notification").setLevel(logging.INFO)
    # It adds a traceback to an outage that the transaction has reported in one line.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
    for notice in notices:
        logging.getLogger("deuteron.config").info("%s", notice)
