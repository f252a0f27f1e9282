"""Reads ini files as oslo.config does, and remembers which file set what."""

import contextlib
import dataclasses
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from oslo_config import cfg, iniparser

from deuteron.core.config.options import Option
from deuteron.core.config.parsers import readable_file
from deuteron.core.config.text_files import read_text
from deuteron.core.errors import CannotStart

T = TypeVar("T")

# By section and name, each value that an option has been given.
Sections = dict[str, dict[str, list[str]]]
LibraryOptions = Sequence[tuple[str, Sequence[cfg.Opt]]]

_UNSET = object()
_SWALLOWED_OPTION = re.compile(r"\n(\w+) *=")
_VARIABLE = re.compile(r"\$\$|\$\{?(\w+)")
_NAMES_OF_FILES = ("cafile", "certfile", "keyfile")
# Neutron's defaults for options that files commonly refer to as `$name`.
_VARIABLES = {"state_path": "/var/lib/neutron"}


class ConfigFiles:
    """Later files override earlier ones; a folder counts as its `*.conf` files, sorted."""

    def __init__(self, sources: Sequence[Path]) -> None:
        paths = [path for source in sources for path in expand(source, ".conf")]
        self._files = [(path, _parse(path)) for path in paths]
        self.saved_at = max((path.stat().st_mtime for path in paths), default=0.0)
        self._folders = [source if source.is_dir() else source.parent for source in sources]
        self._used: set[tuple[str, str]] = set()
        # What the operator should hear at start-up, although the program can run.
        self.warnings: list[str] = []
        self._index()

    def add_defaults(self, origin: Path, sections: Sections) -> None:
        """Values from another kind of file, for the options that the config files do not set."""
        self._files.insert(0, (origin, sections))
        self._index()

    def _index(self) -> None:
        self._origins: dict[tuple[str, str], Path] = {}
        self._raw: dict[tuple[str, str], str] = {}
        for path, sections in self._files:
            for section, options in sections.items():
                for name, values in options.items():
                    self._origins[section, name], self._raw[section, name] = path, values[-1]
                    if swallowed := _SWALLOWED_OPTION.search(values[-1]):
                        line = f"the indented line with {swallowed[1]}"
                        raise self.refusal(section, name, f"{line} would be part of this value")
        self._conf = self.for_a_library()

    def read(self, group: type[T]) -> T:
        """Fills those fields of a dataclass that are made by `options.option`."""
        values: dict[str, object] = {}
        for field in dataclasses.fields(group):  # type: ignore[arg-type]
            if option := field.metadata.get("option"):
                value = self.value(option._replace(names=option.names or (field.name,)), _UNSET)
                values |= {} if value is _UNSET else {field.name: value}
        return group(**values)

    def value(self, option: Option, default: Any = None) -> Any:
        value = default
        for name in reversed(option.names):
            with self.blaming(option.section, name):
                text = self._text(option.section, name)
                # An empty value asks for the default, except that a list can be empty.
                if text or (text == "" and _can_be_empty(option)):
                    value = option.parse(text)
        return value

    def every_value(self, section: str, name: str) -> list[str]:
        """Of an option that may be given several times."""
        self._used.add((section, name))
        return [v for _, sections in self._files for v in sections.get(section, {}).get(name, ())]

    def sections(self, prefix: str) -> dict[str, dict[str, str]]:
        """By the rest of its name, each section that starts so, with its values as they are."""
        found: dict[str, dict[str, str]] = {}
        for (section, name), value in self._raw.items():
            if section.startswith(prefix):
                self._used.add((section, name))
                found.setdefault(section.removeprefix(prefix), {})[name] = value
        return found

    def locate(self, name: str) -> Path:
        """A relative name is looked for beside the config files, the last of them first."""
        candidates = [folder / name for folder in reversed(self._folders)] or [Path(name)]
        return next((path for path in candidates if path.exists()), candidates[-1]).absolute()

    @contextlib.contextmanager
    def blaming(self, section: str, name: str) -> Iterator[None]:
        """Count the option as used, and report a failure as its fault."""
        self._used.add((section, name))
        try:
            yield
        except cfg.NoSuchOptError as error:
            # A library may have read many options at once. The value may be a secret.
            variable = re.compile(rf"\$\{{?{re.escape(error.opt_name)}")
            holders = (key for key, raw in self._raw.items() if variable.search(raw))
            name = next((other for heading, other in holders if heading == section), name)
            reason = "a $ in it names no other option; write $$ for a dollar sign"
            raise self.refusal(section, name, reason) from None
        except (ValueError, cfg.Error) as error:
            raise self.refusal(section, name, str(error)) from None
        except OSError as error:
            raise self.refusal(section, name, f"{error.filename}: {error.strerror}") from None

    def refusal(self, section: str, name: str, reason: str) -> CannotStart:
        origin = self._origins.get((section, name))
        return CannotStart(f"{f'{origin}: ' if origin else ''}[{section}] {name}: {reason}")

    def warn(self, section: str, name: str, reason: str) -> None:
        self.warnings.append(str(self.refusal(section, name, reason)))

    def require_ssl_keys(
        self, group: object, section: str, connection: str, keys: Iterable[str]
    ) -> None:
        """`connection` and `keys` name fields of a group that has been read."""
        if any(remote.startswith("ssl:") for remote in getattr(group, connection)):
            for name in keys:
                if not getattr(group, name):
                    raise self.refusal(section, connection, f"ssl: needs {name}")

    def for_a_library(
        self, options: LibraryOptions = (), conf: cfg.ConfigOpts | None = None
    ) -> cfg.ConfigOpts:
        """The files in a `ConfigOpts` of its own, since an option cannot have two declarations."""
        conf = cfg.ConfigOpts() if conf is None else conf
        conf(args=[], default_config_files=[], default_config_dirs=[])
        for path, sections in self._files:
            # Its public ways take only a path, and read that in the locale's encoding.
            conf._namespace._add_parsed_config_file(str(path), sections, sections)  # type: ignore[union-attr]
        for section, some in options:
            conf.register_opts(some, _group(section))
        for name in {*_VARIABLES, *_variables_in(self._raw.values())} - {*conf}:
            if name in _VARIABLES or ("DEFAULT", name) in self._raw:
                conf.register_opt(cfg.StrOpt(name, default=_VARIABLES.get(name)))
        return conf

    def check(self, conf: cfg.ConfigOpts, options: LibraryOptions) -> None:
        """Count a library's options as used, under any of their names, and try their values."""
        for section, some in options:
            for each in some:
                older = ((old.group or section, old.name) for old in each.deprecated_opts)
                names = [(section, each.dest)]
                names += [(g, (name or each.dest).replace("-", "_")) for g, name in older]
                self._used.update(names)
                with self.blaming(*next((key for key in names if key in self._raw), names[0])):
                    value = (conf[section] if _group(section) else conf)[each.dest]
                    if each.dest.endswith(_NAMES_OF_FILES) and value:
                        readable_file(value)

    def ignored(self) -> list[str]:
        """One line for each section with options that nothing has read."""
        variables = _variables_in(self._raw[key] for key in self._used & self._raw.keys())
        used = self._used | {("DEFAULT", name) for name in variables}
        sections: dict[str, list[str]] = {}
        for section, name in self._origins:
            if (section, name) not in used:
                sections.setdefault(section, []).append(name)
        return [f"Ignored in [{name}]: {', '.join(found)}" for name, found in sections.items()]

    def _text(self, section: str, name: str) -> Any:
        with contextlib.suppress(cfg.DuplicateOptError):
            self._conf.register_opt(cfg.StrOpt(name, default=_VARIABLES.get(name)), _group(section))
        return (self._conf[section] if _group(section) else self._conf)[name]


def _group(section: str) -> str | None:
    return None if section == "DEFAULT" else section


def _variables_in(values: Iterable[str]) -> set[str]:
    return {name for value in values for name in _VARIABLE.findall(value) if name}


def _parse(path: Path) -> Sections:
    as_written: Sections = {}
    parser = cfg.ConfigParser(str(path), as_written)
    try:
        iniparser.BaseParser.parse(parser, io.StringIO(read_text(path), newline=None).readlines())
    except iniparser.ParseError as error:
        raise CannotStart(f"{path}, line {error.lineno}: {error.msg}") from None
    sections: Sections = {}
    for heading, options in as_written.items():
        section = sections.setdefault(heading if heading == "DEFAULT" else heading.lower(), {})
        for name, values in options.items():
            section.setdefault(name, []).extend(values)
    return sections


def _can_be_empty(option: Option) -> bool:
    try:
        return option.parse("") in ((), {}, "")
    except ValueError:
        return False


def expand(source: Path, suffix: str = "") -> list[Path]:
    """A file itself, or a folder's entries in order, without the hidden ones."""
    try:
        if not source.is_dir():
            return [source]
        # `glob` would take a folder that we may not read for an empty one.
        entries = sorted(source.iterdir())
    except OSError as error:
        raise CannotStart(f"{source}: {error.strerror}") from None
    return [e for e in entries if e.name.endswith(suffix) and not e.name.startswith(".")]
