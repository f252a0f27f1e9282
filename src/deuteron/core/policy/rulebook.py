"""oslo.policy parses the rules. We reduce each to a condition, once for each caller."""

import ast
import logging
import re
import time
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from oslo_policy import policy

from deuteron.core.config.policy_files import PolicyFiles
from deuteron.core.errors import CannotStart
from deuteron.core.policy import defaults, targets
from deuteron.core.policy.conditions import Condition, Remote, Test, junction, negation
from deuteron.core.registry import Registry
from deuteron.core.resources import catalog

log = logging.getLogger(__name__)

Credentials = Mapping[str, Any]
# By name: the rule, and the file that has it.
Overrides = Mapping[str, tuple[object, object]]

_TARGET_FIELD = re.compile(r"%\(([^()]+)\)s")
_FIELD_CHECK = re.compile(r"(?P<collection>[^:]+):(?P<field>[^=]+)=(?P<tilde>~?)(?P<value>.*)")
_REMOTE = ("http", "https")
_POLL_INTERVAL = 1.0
_NOBODY: Credentials = {"roles": []}
# Every caller is scoped to a project.
_OTHER_SCOPES = {"domain_id": None, "system_scope": None}


class Rulebook:
    def __init__(
        self, registry: Registry, overrides: Overrides, *, has_former_defaults: bool = False
    ) -> None:
        self.registry = registry
        former_names = defaults.former_names(registry)
        self._has_former_defaults = has_former_defaults
        self._checks = dict(_default_checks(registry, has_former_defaults))
        for name, (rule, origin) in overrides.items():
            try:
                self._checks[name] = _parse(registry, rule)
            except (ValueError, re.error, RecursionError) as error:
                raise CannotStart(f"{origin}: {name}: {error}") from None
        for name in overrides.keys() & former_names.keys():
            current, check = former_names[name], self._checks[name]
            if current not in overrides and str(check) != f"rule:{current}":
                self._checks[current] = check
        for name, (_, origin) in overrides.items():
            if any(
                each in self._reachable_from(each) for each in {name, former_names.get(name, name)}
            ):
                raise CannotStart(f"{origin}: {name}: the rule refers to itself")
        leaves = [leaf for name in overrides for leaf in _leaves(self._checks[name])]
        self.has_remote_checks = any(getattr(leaf, "kind", "") in _REMOTE for leaf in leaves)
        referred_to = {leaf.match for leaf in leaves if isinstance(leaf, policy.RuleCheck)}
        self.warnings = [*_unknown_names(registry, overrides, referred_to, self._checks)]

    def __contains__(self, name: str) -> bool:
        return name in self._checks

    def condition(self, name: str, credentials: Credentials) -> Condition:
        if self._has_former_defaults and credentials.get("is_admin"):
            return True
        return self._named(name, credentials)

    def _named(self, name: str, credentials: Credentials) -> Condition:
        return self._reduce(self._checks.get(name, self._checks["default"]), credentials)

    def _reduce(self, check: Any, credentials: Credentials) -> Condition:
        if isinstance(check, policy.AndCheck | policy.OrCheck):
            parts = (self._reduce(part, credentials) for part in check.rules)
            return junction(parts, needs_all=isinstance(check, policy.AndCheck))
        if isinstance(check, policy.NotCheck):
            return negation(self._reduce(check.rule, credentials))
        if isinstance(check, policy.RuleCheck):
            return self._named(check.match, credentials)
        return _reduce_leaf(self.registry, check, credentials)

    def _reachable_from(self, name: str) -> set[str]:
        reached: set[str] = set()
        waiting = [name]
        while waiting:
            for leaf in _leaves(self._checks[waiting.pop()]):
                if isinstance(leaf, policy.RuleCheck):
                    other = leaf.match if leaf.match in self else "default"
                    waiting += {other} - reached
                    reached.add(other)
        return reached


def read_rulebook(files: PolicyFiles, registry: Registry) -> Rulebook:
    return Rulebook(registry, files.read(), has_former_defaults=files.has_former_defaults)


class LiveRulebook:
    """Follows the files, as Neutron does. A broken edit leaves the last good rules in force."""

    def __init__(self, files: PolicyFiles, registry: Registry) -> None:
        self._files = files
        self._stamp = files.stamp()
        self._rulebook = read_rulebook(files, registry)
        self._looked_at = time.monotonic()
        self._complaint = ""

    def current(self) -> Rulebook:
        if time.monotonic() - self._looked_at > _POLL_INTERVAL:
            self._looked_at = time.monotonic()
            try:
                if (stamp := self._files.stamp()) != self._stamp:
                    self._stamp = stamp
                    self._rulebook = read_rulebook(self._files, self._rulebook.registry)
                    log.info("The policy files have been read again")
                    for warning in self._rulebook.warnings:
                        log.warning("%s", warning)
                self._complaint = ""
            except (CannotStart, OSError) as error:
                if str(error) != self._complaint:
                    log.error("The former policy stays in force: %s", error)
                self._complaint = str(error)
        return self._rulebook


@lru_cache
def _default_checks(registry: Registry, with_former: bool) -> Mapping[str, Any]:
    rules, former = dict(defaults.all_rules(registry).defaults), defaults.all_rules(registry).former
    if with_former:
        rules |= {name: f"({rules[name]}) or ({rule})" for name, rule in former.items()}
    return {name: _parse(registry, rule) for name, rule in rules.items()}


def _unknown_names(
    registry: Registry, overrides: Overrides, referred_to: Collection[str], defined: Collection[str]
) -> Iterator[str]:
    """A misspelt name leaves the default in force, which may allow more."""
    by_file: dict[object, list[str]] = {}
    for name, (_, origin) in overrides.items():
        if not (name in referred_to or _is_known(registry, name)):
            by_file.setdefault(origin, []).append(name)
    for origin, names in by_file.items():
        yield f"{origin}: these rules are not known, and have no effect: {', '.join(names)}"
    if undefined := sorted({*referred_to} - {*defined}):
        yield f"The policy files refer to rules that do not exist: {', '.join(undefined)}"


def _is_known(registry: Registry, name: str) -> bool:
    action, _, attribute = name.partition(":")
    rules = defaults.all_rules(registry)
    if (
        name in rules.defaults
        or name in defaults.former_names(registry)
        or name in rules.without_effect
    ):
        return True
    return any(
        {attribute, attribute.rpartition(":")[0]} & resource.fields.keys()
        for resource in catalog.resources(registry).values()
        if action
        in (*map(resource.rule, ("create", "get", "update")), *(a.name for a in resource.actions))
    )


def _parse(registry: Registry, rule: object) -> Any:
    """oslo.policy logs a rule that it cannot parse, and denies. We tell the operator."""
    if not isinstance(rule, str):
        raise ValueError("a rule must be one string")
    complaints: list[logging.LogRecord] = []

    def note(record: logging.LogRecord) -> bool:
        complaints.append(record)
        return False

    parser_log = logging.getLogger("oslo_policy._parser")
    parser_log.addFilter(note)
    try:
        check = policy.Rules.from_dict({"rule": rule.strip()})["rule"]
    finally:
        parser_log.removeFilter(note)
    if complaints or isinstance(check, str):
        raise ValueError(f"cannot understand '{rule}'")
    for leaf in _leaves(check):
        if not isinstance(leaf, policy.RuleCheck):
            _reduce_leaf(registry, leaf, _NOBODY)
    return check


def _leaves(check: Any) -> Iterator[Any]:
    if isinstance(check, policy.AndCheck | policy.OrCheck):
        for part in check.rules:
            yield from _leaves(part)
    elif isinstance(check, policy.NotCheck):
        yield from _leaves(check.rule)
    else:
        yield check


def _reduce_leaf(registry: Registry, check: Any, credentials: Credentials) -> Condition:
    if not isinstance(check, policy.Check):
        if str(check) not in ("@", "!"):
            raise ValueError(f"cannot understand '{check}'")
        return str(check) == "@"
    kind, match = check.kind, check.match
    target = _TARGET_FIELD.fullmatch(match)
    if kind in _REMOTE:
        return _remote(f"{kind}:{match}")
    if "%" in match and (kind == "role" or not target):
        raise ValueError(f"the check '{check}' is not supported")
    if kind == "role":
        return match.lower() in map(str.lower, credentials["roles"])
    if kind == "field":
        if not (parts := _FIELD_CHECK.fullmatch(match)):
            raise ValueError(f"'{check}' is not of the form field:COLLECTION:NAME=VALUE")
        if parts["tilde"]:
            re.compile(parts["value"])
        test = Test(parts["field"], parts["value"], bool(parts["tilde"]), parts["collection"])
        if not targets.is_answerable(registry, test):
            raise ValueError(f"the check '{check}' is not supported on that field")
        return test
    known = _values_of(kind, credentials)
    if target is None:
        is_unset = {**_OTHER_SCOPES, **credentials}.get(kind, "") is None
        return match in known or (is_unset and match == "None")
    field = target[1].replace("tenant_id", "project_id")
    return junction((Test(field, value) for value in known), needs_all=False)


def _remote(url: str) -> Remote:
    if "%" in _TARGET_FIELD.sub("", url).replace("%%", ""):
        raise ValueError(f"in '{url}', write %% for a percent sign")
    parts = urlsplit(url)
    # Asking for the port also checks it.
    if not parts.hostname or "%" in parts.netloc or parts.port == 0:
        raise ValueError(f"'{url}' must name its server, without a field of the resource")
    return Remote(url)


def _values_of(kind: str, credentials: Credentials) -> list[str]:
    """The left side of a check is a literal, or names something that we know of the caller."""
    try:
        return [str(ast.literal_eval(kind))]
    except (ValueError, SyntaxError):
        value = credentials.get("project_id" if kind == "tenant_id" else kind)
    return [] if value is None else list(value) if isinstance(value, tuple | list) else [str(value)]
