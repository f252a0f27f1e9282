"""The options of the log."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from logging.handlers import SysLogHandler
from pathlib import Path

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


def _facility(text: str) -> int:
    try:
        return SysLogHandler.facility_names[text.lower().removeprefix("log_")]
    except KeyError:
        raise ValueError(f"'{text}' is not a facility such as LOG_USER or LOG_LOCAL0") from None


def _levels(text: str) -> dict[str, int]:
    levels = {}
    for name, _, level in (word.partition("=") for word in p.words(text)):
        known = logging.getLevelNamesMapping().get(level := level.strip().upper())
        if known is None and not level.isdecimal():
            raise ValueError(f"'{name}={level}' is not of the form amqp=WARN")
        levels[name.strip()] = int(level) if known is None else known
    return levels


@dataclass(frozen=True)
class Logging:
    debug: bool = option("DEFAULT", p.boolean, False)
    """If true, Deuteron also logs debug messages."""
    log_file: str = option("DEFAULT", p.file_to_write, "", "log_file", "logfile")
    """The file to log to, in place of standard error. It is reopened after rotation."""
    log_dir: str = option("DEFAULT", p.folder, "", "log_dir", "logdir")
    """The directory of a relative `log_file`. Without `log_file`, the log is `deuteron.log` in
    it."""
    use_json: bool = option("DEFAULT", p.boolean, False)
    """If true, each line of the log is a JSON object."""
    use_stderr: bool = option("DEFAULT", p.boolean, False)
    """If true, the log goes to standard error even when it also goes to a file or the journal."""
    use_journal: bool = option("DEFAULT", p.boolean, False)
    """If true, the log goes to systemd's journal, in place of standard error."""
    use_syslog: bool = option("DEFAULT", p.boolean, False)
    """If true, the log also goes to syslog."""
    syslog_log_facility: int = option("DEFAULT", _facility, SysLogHandler.LOG_USER)
    """The facility for syslog and the journal, such as `LOG_LOCAL0`."""
    default_log_levels: Mapping[str, int] = option("DEFAULT", _levels, {})
    """The levels of single loggers, as in `amqp=WARN,keystonemiddleware=INFO`."""
    log_config_append: str = option("DEFAULT", str, "", "log_config_append", "log_config")
    """A configuration file for Python's `logging`, which then replaces the options for the log's
    destination and format. If the file is missing, there is a warning and those options apply."""
    ovsdb_log_level: str = option(
        "ovn", p.one_of("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"), ""
    )
    """The log level of the OVSDB connections. Without it, they log as the rest of Deuteron does."""


def read_logging(files: ConfigFiles) -> Logging:
    settings = files.read(Logging)
    if not settings.log_config_append:
        return settings
    with files.blaming("DEFAULT", "log_config_append"):
        is_there = Path(settings.log_config_append).is_file()
    if not is_there:
        reason = f"there is no file {settings.log_config_append}, so the other options apply"
        files.warn("DEFAULT", "log_config_append", reason)
        return dataclasses.replace(settings, log_config_append="")
    _configure_oslo_formatters(files)
    return settings


def _configure_oslo_formatters(files: ConfigFiles) -> None:
    """Such a file commonly names oslo.log's formatters, which read options of their own."""
    from oslo_log import _options, formatters

    formats = [
        ("DEFAULT", [each for each in _options.log_opts if each.dest.startswith("logging_")])
    ]
    conf = files.for_a_library([("DEFAULT", _options.log_opts)])
    files.check(conf, formats)
    formatters._store_global_conf(conf)
