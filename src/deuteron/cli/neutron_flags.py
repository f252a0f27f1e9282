"""The flags that all of Neutron's programs take, and the files that they read without any."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from deuteron.cli.arguments import add_config_options

_OWN_FILE = "deuteron.conf"
_VALUES = {
    "log_file": ("--log-file", "--logfile"),
    "log_dir": ("--log-dir", "--logdir"),
    "log_config_append": ("--log-config-append", "--log-config", "--log_config"),
    "log_date_format": ("--log-date-format",),
    "syslog_log_facility": ("--syslog-log-facility",),
    "state_path": ("--state_path",),
}
_SWITCHES = ("debug", "use-journal", "use-json", "use-syslog")


class SetOption(argparse.Action):
    """As in oslo.config, the environment wins over the files. `dest` is SECTION.name."""

    def __call__(self, _parser: object, _args: object, value: object, _flag: object = None) -> None:
        section, _, name = self.dest.upper().partition(".")
        os.environ[f"OS_{section}__{name}"] = str(self.const if self.nargs == 0 else value)


def parser(program: str, summary: str = "") -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(program, description=summary, allow_abbrev=False)
    add_config_options(flags)
    for name, spellings in _VALUES.items():
        flags.add_argument(*spellings, action=SetOption, dest=f"DEFAULT.{name}", metavar="VALUE")
    for name in _SWITCHES:
        dest = f"DEFAULT.{name.replace('-', '_')}"
        short = ["-d"] if name == "debug" else []
        flags.add_argument(f"--{name}", *short, action=SetOption, dest=dest, nargs=0, const=True)
        flags.add_argument(f"--no{name}", action=SetOption, dest=dest, nargs=0, const=False)
    return flags


def sources(program: str, given: Sequence[Path], defaults: Sequence[str] = ()) -> list[Path]:
    """Those of the flags, or else the usual ones. `deuteron.conf` comes last wherever it exists."""
    home = Path(os.environ.get("OS_NEUTRON_CONFIG_DIR", "/etc/neutron").strip())
    names = ("neutron", program)
    files = [home / name for name in defaults] or _existing(home / f"{n}.conf" for n in names)
    folders = _existing(home / f"{name}.conf.d" for name in names)
    chosen = [
        *([] if any(not path.is_dir() for path in given) else files),
        *([] if any(path.is_dir() for path in given) else folders),
        *given,
    ]
    return chosen + _existing(path for path in [home / _OWN_FILE] if path not in chosen)


def wsgi_sources(argv: Sequence[str]) -> list[Path]:
    args, _ = parser("neutron-api").parse_known_args(argv)
    named = [name.strip() for name in os.environ.get("OS_NEUTRON_CONFIG_FILES", "").split(";")]
    defaults = [*filter(None, named)] or ["neutron.conf", "plugins/ml2/ml2_conf.ini"]
    return sources("neutron-api", args.sources, defaults)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if os.path.exists(path)]  # noqa: PTH110
