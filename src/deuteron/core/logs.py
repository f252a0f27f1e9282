"""Sets up the daemons' log: where it goes, and whether as text or as JSON."""

import json
import logging
import logging.config
import logging.handlers
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from deuteron.core.config.logs import Logging
from deuteron.core.errors import CannotStart
from deuteron.core.request_id import REQUEST_ID, REQUESTER
from deuteron.core.text import escape_control

log = logging.getLogger("deuteron.config")

# They tell what happened in the cloud, at the level INFO.
_EVENT_LOGGERS = ("oslo.messaging.notification", "keystonemiddleware.audit")


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        message = escape_control(record.message)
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
            **(requester._asdict() if (requester := REQUESTER.get()) else {}),
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(
    settings: Logging, notices: Iterable[str] = (), warnings: Iterable[str] = ()
) -> None:
    problems = [*warnings]
    if settings.log_config_append:
        _follow_file(settings.log_config_append)
    else:
        _follow_options(settings, problems)
    logging.getLogger("deuteron.core.ovsdb").setLevel(settings.ovsdb_log_level or logging.NOTSET)
    # It adds a traceback to an outage that the transaction has reported in one line.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
    for notice in notices:
        log.info("%s", notice)
    for problem in problems:
        log.warning("%s", problem)


def _follow_options(settings: Logging, problems: list[str]) -> None:
    handlers = [*_handlers(settings, problems)]
    if settings.use_stderr or not handlers:
        handlers.append(logging.StreamHandler())
    if settings.use_syslog:
        from oslo_log.handlers import OSSysLogHandler

        # The syslog module counts facilities in eights.
        handlers.append(OSSysLogHandler(settings.syslog_log_facility << 3))
    for handler in handlers:
        handler.setFormatter(_JsonFormatter() if settings.use_json else _Formatter())
    # No format shows these, and the logging HOWTO says to save their cost so.
    logging._srcfile, logging.logThreads, logging.logMultiprocessing = None, False, False
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    levels = {
        "deuteron": logging.DEBUG if settings.debug else logging.INFO,
        **dict.fromkeys(_EVENT_LOGGERS, logging.INFO),
        **settings.default_log_levels,
    }
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)


def _handlers(settings: Logging, problems: list[str]) -> Iterator[logging.Handler]:
    """Those that take the place of standard error."""
    if settings.log_file or settings.log_dir:
        path = Path(settings.log_dir, settings.log_file or "deuteron.log")
        try:
            yield logging.handlers.WatchedFileHandler(path, encoding="utf-8")
        except OSError as error:
            raise CannotStart(f"[DEFAULT] log_file: {path}: {error.strerror}") from None
    if settings.use_journal:
        from logging_journald import JournaldLogHandler

        try:
            yield JournaldLogHandler(Path(sys.argv[0]).name, settings.syslog_log_facility, False)
        except OSError as error:
            problems.append(f"[DEFAULT] use_journal: cannot reach the journal: {error.strerror}")


def _follow_file(path: str) -> None:
    try:
        logging.config.fileConfig(path, disable_existing_loggers=False, encoding="utf-8-sig")
    except Exception as error:
        # The file names classes and arguments, and these can raise anything.
        raise CannotStart(f"[DEFAULT] log_config_append: {path}: {error!r}") from None
    # A file that was written for Neutron says nothing of our logger.
    ours = logging.getLogger("deuteron")
    if not ours.handlers:
        ours.parent = logging.getLogger("neutron")
    configured = (logging.getLogger(name) for name in ["", *logging.root.manager.loggerDict])
    for handler in {handler for logger in configured for handler in logger.handlers}:
        handler.addFilter(_prepare_for_any_formatter)
    # Setting a level makes every logger look at its parents again.
    ours.setLevel(ours.level)


def _prepare_for_any_formatter(record: logging.LogRecord) -> bool:
    """Escapes users' text, and names the request as oslo.log's formatters expect."""
    record.msg, record.args = escape_control(record.getMessage()), None
    if ids := REQUEST_ID.get().split():
        user, project, _ = REQUESTER.get() or (None, None, None)
        record.context = {
            "request_id": ids[-1],
            "global_request_id": ids[0] if ids[1:] else None,
            **dict.fromkeys(("user", "user_id"), user),
            **dict.fromkeys(("project", "project_id"), project and escape_control(project)),
        }
    return True
