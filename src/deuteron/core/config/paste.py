"""Reads Neutron's api-paste.ini for the filters that it names, and for their options.

The file cannot be loaded as it is, since it names Neutron's own code.
"""

import configparser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from deuteron.core.config import parsers as p
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option
from deuteron.core.config.text_files import read_text
from deuteron.core.errors import CannotStart

_ENTRY_KEYS = ("use", "paste.filter_factory", "paste.app_factory", "paste.filter_app_factory")
_AUDIT = "audit"
# By a word in a factory's name: the section of neutron.conf that has the filter's options.
_BUILT_IN = {
    "auth_token": "keystone_authtoken",
    "cors": "cors",
    "healthcheck": "healthcheck",
    "http_proxy_to_wsgi": "oslo_middleware",
    "httpproxytowsgi": "oslo_middleware",
    "sizelimit": "oslo_middleware",
    "requestbodysizelimiter": "oslo_middleware",
    **dict.fromkeys(("request_id", "requestid", "catch_errors", "catcherrors"), ""),
    **dict.fromkeys(("neutron.auth", "neutron.api.", "neutron.pecan_wsgi"), ""),
}
# They tell a filter where to find neutron.conf.
_PLUMBING = ("oslo_config_project", "oslo_config_program", "oslo_config_file")


@dataclass(frozen=True)
class _Options:
    api_paste_config: str = option("DEFAULT", str, "")
    """Neutron's paste file, which Deuteron reads only for its filters and their options. Without
    it, an `api-paste.ini` beside the config files is read."""
    auth_strategy: str = option("DEFAULT", str, "keystone")
    is_profiled: bool = option("profiler", p.boolean, False, "enabled")
    """OSProfiler is not supported. If true, the server warns of that, and traces no request."""


def read_paste(files: ConfigFiles) -> Mapping[str, str] | None:
    """Adds the filters' options to `files`. Returns those of the audit filter, if it is in use."""
    options = files.read(_Options)
    if options.is_profiled:
        files.warn("profiler", "enabled", "OSProfiler is not supported, so no request is traced")
    with files.blaming("DEFAULT", "api_paste_config"):
        path = files.locate(options.api_paste_config or "api-paste.ini")
        if not path.is_file():
            if options.api_paste_config:
                files.warn("DEFAULT", "api_paste_config", f"there is no file {path}")
            return None
    audit = None
    for name, values in _in_use(path, options.auth_strategy):
        factory = " ".join(values.pop(key, "") for key in _ENTRY_KEYS).strip().lower()
        section = next((section for word, section in _BUILT_IN.items() if word in factory), None)
        if "keystonemiddleware" in factory and _AUDIT in factory:
            audit = values
        elif section:
            if values.get("backends") == "disable_by_file":
                del values["backends"]
            # Here a dollar sign is only that.
            given = {k: [v.replace("$", "$$")] for k, v in values.items() if k not in _PLUMBING}
            files.add_defaults(path, {section: given})
        elif section is None and "osprofiler" not in factory:
            files.warnings.append(f"{path}: [{name}] is not supported, so requests do not pass it")
    return audit


def _in_use(path: Path, auth_strategy: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each filter and application that a request can reach, with its options."""
    parser = configparser.ConfigParser({"here": str(path.parent)}, strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(read_text(path), str(path))
        sections = {name.partition(":")[2].strip(): name for name in parser.sections()}
        waiting, seen = ["neutron"], set()
        while waiting:
            if (name := waiting.pop(0)) in seen:
                continue
            seen.add(name)
            if name not in sections:
                raise CannotStart(f"{path}: no section is named {name}")
            section = parser[sections[name]]
            values = {key: section[key] for key in section if key not in parser.defaults()}
            waiting += values.pop("filter-with", "").split()
            if section.name.startswith(("composite", "pipeline")):
                wanted = (
                    k for k in values if k.startswith("/") or k in (auth_strategy, "pipeline")
                )
                waiting += [word for key in wanted for word in values[key].split()]
            else:
                yield section.name, values
    except configparser.Error as error:
        raise CannotStart(f"{path}: {' '.join(str(error).split())}") from None
