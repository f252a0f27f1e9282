"""oslo.policy parses the rules. We reduce each to a condition, once for each caller."""

import ast
import logging
import re
import time
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from oslo_policy import policy

from deuteron.api.policy import defaults, targets
from deuteron.api.policy.conditions import Condition, Test, junction, negation
from deuteron.config.policy_files import PolicyFiles
from deuteron.model.errors import CannotStart

log = logging.getLogger(__name__)

Credentials = Mapping[str, Any]

_TARGET_FIELD = re.compile(r"%\(([^()]+)\)s")
_FIELD_CHECK = re.compile(r"(?P<collection>[^:]+):(?P<field>[^=]+)=(?P<tilde>~?)(?P<value>.*)")
_SECONDS_BETWEEN_LOOKS = 1.0
_NOBODY: Credentials = {"roles": []}
# Every caller is scoped to a project.
_OTHER_SCOPES = {"domain_id": None, "system_scope": None}


class Rulebook:
    def __init__(self, overrides: Mapping[str, tuple[object, object]]) -> None:
        self._checks = dict(_default_checks())
        for name, (rule, origin) in overrides.items():
            try:
                self._checks[name] = _parse(rule)
            except (ValueError, re.error, RecursionError) as error:
                raise CannotStart(f"{origin}: {name}: {error}") from None
        for name, (_, origin) in overrides.items():
            if name in self._reachable_from(name):
                raise CannotStart(f"{origin}: {name}: the rule refers to itself")

    def __contains__(self, name: str) -> bool:
        return name in self._checks

    def condition(self, name: str, credentials: Credentials) -> Condition:
        return self._reduce(self._checks.get(name, self._checks["default"]), credentials)

    def _reduce(self, check: Any, credentials: Credentials) -> Condition:
        if isinstance(check, policy.AndCheck | policy.OrCheck):
            parts = (self._reduce(part, credentials) for part in check.rules)
            return junction(parts, needs_all=isinstance(check, policy.AndCheck))
        if isinstance(check, policy.NotCheck):
            return negation(self._reduce(check.rule, credentials))
        if isinstance(check, policy.RuleCheck):
            return self.condition(check.match, credentials)
        return _reduce_leaf(check, credentials)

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


class LiveRulebook:
    """Follows the files, as Neutron does. A broken edit leaves the last good rules in force."""

    def __init__(self, files: PolicyFiles) -> None:
        self._files = files
        self._stamp = files.stamp()
        self._rulebook = Rulebook(files.read())
        self._looked_at = time.monotonic()
        self._complaint = ""

    def current(self) -> Rulebook:
        if time.monotonic() - self._looked_at > _SECONDS_BETWEEN_LOOKS:
            self._looked_at = time.monotonic()
            try:
                if (stamp := self._files.stamp()) != self._stamp:
                    self._stamp = stamp
                    self._rulebook = Rulebook(self._files.read())
                    log.info("The policy files have been read again")
                self._complaint = ""
            except (CannotStart, OSError) as error:
                if str(error) != self._complaint:
                    log.error("The former policy stays in force: %s", error)
                self._complaint = str(error)
        return self._rulebook


@lru_cache
def _default_checks() -> Mapping[str, Any]:
    return {name: _parse(rule) for name, rule in defaults.RULES.items()}


def _parse(rule: object) -> Any:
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
            _reduce_leaf(leaf, _NOBODY)
    return check


def _leaves(check: Any) -> Iterator[Any]:
    if isinstance(check, policy.AndCheck | policy.OrCheck):
        for part in check.rules:
            yield from _leaves(part)
    elif isinstance(check, policy.NotCheck):
        yield from _leaves(check.rule)
    else:
        yield check


def _reduce_leaf(check: Any, credentials: Credentials) -> Condition:
    if not isinstance(check, policy.Check):
        if str(check) not in ("@", "!"):
            raise ValueError(f"cannot understand '{check}'")
        return str(check) == "@"
    kind, match = check.kind, check.match
    target = _TARGET_FIELD.fullmatch(match)
    if kind in ("http", "https") or ("%" in match and (kind == "role" or not target)):
        raise ValueError(f"the check '{check}' is not supported")
    if kind == "role":
        return match.lower() in map(str.lower, credentials["roles"])
    if kind == "field":
        if not (parts := _FIELD_CHECK.fullmatch(match)):
            raise ValueError(f"'{check}' is not of the form field:COLLECTION:NAME=VALUE")
        if parts["tilde"]:
            re.compile(parts["value"])
        test = Test(parts["field"], parts["value"], bool(parts["tilde"]), parts["collection"])
        if not targets.is_answerable(test):
            raise ValueError(f"the check '{check}' is not supported on that field")
        return test
    known = _values_of(kind, credentials)
    if target is None:
        is_unset = {**_OTHER_SCOPES, **credentials}.get(kind, "") is None
        return match in known or (is_unset and match == "None")
    field = target[1].replace("tenant_id", "project_id")
    return junction((Test(field, value) for value in known), needs_all=False)


def _values_of(kind: str, credentials: Credentials) -> list[str]:
    """The left side of a check is a literal, or names something that we know of the caller."""
    try:
        return [str(ast.literal_eval(kind))]
    except (ValueError, SyntaxError):
        value = credentials.get("project_id" if kind == "tenant_id" else kind)
    return [] if value is None else list(value) if isinstance(value, tuple | list) else [str(value)]
