"""Reads ini files as oslo.config does, and remembers which file set what."""

import codecs
import contextlib
import dataclasses
import locale
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from oslo_config import cfg, iniparser

from deuteron.config.options import Option
from deuteron.model.errors import CannotStart

T = TypeVar("T")

_MAX_FILE_SIZE = 4 * 1024 * 1024
_SWALLOWED_OPTION = re.compile(r"\n(\w+) *=")
# Neutron's defaults for options that files commonly refer to as `$name`.
_VARIABLES = {"state_path": "/var/lib/neutron"}


class ConfigFiles:
    """Later files override earlier ones; a folder counts as its `*.conf` files, sorted."""

    def __init__(self, sources: Sequence[Path]) -> None:
        paths = [path for source in sources for path in expand(source, ".conf")]
        self._texts = texts = [_for_the_locale(path) for path in paths]
        self.saved_at = max((path.stat().st_mtime for path in paths), default=0.0)
        self.folders = [source if source.is_dir() else source.parent for source in sources]
        self.conf = cfg.ConfigOpts()
        self._origins: dict[tuple[str, str], Path] = {}
        self._raw: dict[tuple[str, str], str] = {}
        self._used: set[tuple[str, str]] = set()
        with contextlib.ExitStack() as stack:
            copies = [stack.enter_context(_in_memory(text)) for text in texts]
            for path, copy in zip(paths, copies, strict=True):
                self._note_origins(path, copy)
            self.conf(args=[], default_config_files=copies, default_config_dirs=[])
        # Any of them may be the target of a `$name`.
        for section, name in [*self._origins, *(("DEFAULT", name) for name in _VARIABLES)]:
            if section == "DEFAULT":
                self._register(section, name)

    def read(self, group: type[T]) -> T:
        """Fill a dataclass whose fields are made by `settings.option`."""
        values = {}
        for field in dataclasses.fields(group):  # type: ignore[arg-type]
            option: Option = field.metadata["option"]
            for name in reversed(option.names or (field.name,)):
                self._register(option.section, name)
                with self.blaming(option.section, name):
                    text = self._value(option.section, name)
                    # An empty value asks for the default, except that a list can be empty.
                    if text or (text == "" and _can_be_empty(option)):
                        values[field.name] = option.parse(text)
        return group(**values)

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

    def require_ssl_keys(
        self, group: object, section: str, connection: str, keys: Iterable[str]
    ) -> None:
        """`connection` and `keys` name fields of a group that has been read."""
        if any(remote.startswith("ssl:") for remote in getattr(group, connection)):
            for name in keys:
                if not getattr(group, name):
                    raise self.refusal(section, connection, f"ssl: needs {name}")

    def for_a_library(self, options: Iterable[tuple[str, Sequence[Any]]]) -> cfg.ConfigOpts:
        """The same files again, since we have registered as text what it gives types."""
        conf = cfg.ConfigOpts()
        with contextlib.ExitStack() as stack:
            copies = [stack.enter_context(_in_memory(text)) for text in self._texts]
            conf(args=[], default_config_files=copies, default_config_dirs=[])
        for section, some in options:
            conf.register_opts(some, None if section == "DEFAULT" else section)
        for name in {*_VARIABLES, *(name for section, name in self._raw if section == "DEFAULT")}:
            if name not in conf:
                conf.register_opt(cfg.StrOpt(name, default=_VARIABLES.get(name)))
        return conf

    def count_as_used(self, section: str, names: Iterable[str]) -> None:
        self._used.update((section, name) for name in names)

    def ignored(self) -> list[str]:
        """One line for each section with options that nothing has read."""
        sections: dict[str, list[str]] = {}
        for section, name in self._origins:
            if (section, name) not in self._used:
                sections.setdefault(section, []).append(name)
        return [f"Ignored in [{name}]: {', '.join(found)}" for name, found in sections.items()]

    def _register(self, section: str, name: str) -> None:
        group = None if section == "DEFAULT" else section
        with contextlib.suppress(cfg.DuplicateOptError):
            self.conf.register_opt(cfg.StrOpt(name, default=_VARIABLES.get(name)), group)

    def _value(self, section: str, name: str) -> Any:
        return self.conf[name] if section == "DEFAULT" else self.conf[section][name]

    def _note_origins(self, path: Path, copy: str) -> None:
        sections: dict[str, dict[str, list[str]]] = {}
        try:
            cfg.ConfigParser(copy, sections).parse()
        except iniparser.ParseError as error:
            raise CannotStart(f"{path}, line {error.lineno}: {error.msg}") from None
        for heading, options in sections.items():
            section = heading if heading == "DEFAULT" else heading.lower()
            for name, values in options.items():
                self._origins[section, name], self._raw[section, name] = path, values[-1]
                if swallowed := _SWALLOWED_OPTION.search(values[-1]):
                    reason = f"the indented line with {swallowed[1]} would be part of this value"
                    raise self.refusal(section, name, reason)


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


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_FILE_SIZE + 1)
    except OSError as error:
        raise CannotStart(f"{path}: {error.strerror}") from None
    if len(raw) > _MAX_FILE_SIZE:
        raise CannotStart(f"{path}: larger than {_MAX_FILE_SIZE} bytes")
    is_wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        # An older editor's accents, nearly always in a comment.
        return raw.decode("cp1252", errors="replace")


def _for_the_locale(path: Path) -> bytes:
    """oslo.config reads a file in the locale's encoding."""
    encoding, lines = locale.getpreferredencoding(False), []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        is_comment = line.lstrip().startswith(("#", ";"))
        try:
            lines.append(line.encode(encoding, "replace" if is_comment else "strict"))
        except UnicodeEncodeError:
            raise CannotStart(
                f"{path}, line {number}: the locale's encoding, {encoding}, lacks a character "
                "of this line; set PYTHONUTF8=1"
            ) from None
    return b"\n".join(lines)


@contextlib.contextmanager
def _in_memory(text: bytes) -> Iterator[str]:
    """A path to a copy for oslo.config, which keeps the secrets off the disk."""
    with os.fdopen(os.memfd_create("config"), "wb") as file:
        file.write(text)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"
