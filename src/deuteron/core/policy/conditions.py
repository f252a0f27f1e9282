"""What is left of a rule once the caller is known: a condition on the resource alone.

It is often plain True or False. Otherwise it is tested in Python for a write, and becomes part of
the query for a read.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from deuteron.core.policy.remote import Unanswered


@dataclass(frozen=True)
class Test:
    # `project_id`, or a parent's: `network:project_id`.
    field: str
    value: str
    is_pattern: bool = False
    # Whose field it is, where the rule says so.
    collection: str = ""
    # In SQL, the caller's project takes the place of the value.
    is_viewers: bool = False

    def passes(self, actual: Any) -> bool:
        if actual is None:
            return False
        if self.is_pattern:
            return re.match(self.value, str(actual)) is not None
        if isinstance(actual, bool):
            return str(actual).lower() == self.value.lower()
        return str(actual) == self.value


@dataclass(frozen=True)
class Not:
    inner: "Condition"


@dataclass(frozen=True)
class Junction:
    needs_all: bool
    parts: frozenset["Condition"]


@dataclass(frozen=True)
class Remote:
    """Another server decides. See `remote.py`."""

    # With `%(field)s` for the resource's values.
    url: str


Condition = bool | Test | Remote | Not | Junction


def negation(inner: Condition) -> Condition:
    return not inner if isinstance(inner, bool) else Not(inner)


def junction(parts: Iterable[Condition], *, needs_all: bool) -> Condition:
    kept: set[Condition] = set()
    for part in parts:
        if isinstance(part, bool):
            if part != needs_all:
                return part
        elif isinstance(part, Junction) and part.needs_all == needs_all:
            kept |= part.parts
        else:
            kept.add(part)
    if len(kept) <= 1:
        return kept.pop() if kept else needs_all
    return Junction(needs_all, frozenset(kept))


def of_the_viewer(condition: Condition, project_id: str) -> Condition:
    """The same for every project's members, so that one statement serves them all."""
    if isinstance(condition, bool | Remote):
        return condition
    if isinstance(condition, Test):
        is_about_an_owner = condition.field.rpartition(":")[2] in ("project_id", "tenant_id")
        if is_about_an_owner and condition.value == project_id and not condition.is_pattern:
            return replace(condition, value="", is_viewers=True)
        return condition
    if isinstance(condition, Not):
        return Not(of_the_viewer(condition.inner, project_id))
    parts = frozenset(of_the_viewer(part, project_id) for part in condition.parts)
    return Junction(condition.needs_all, parts)


def locally(condition: Condition, *, at_best: bool) -> Condition:
    """What it comes to if every remote check goes the caller's way, or if none does."""
    if isinstance(condition, Remote):
        return at_best
    if isinstance(condition, Not):
        return negation(locally(condition.inner, at_best=not at_best))
    if isinstance(condition, Junction):
        parts = (locally(part, at_best=at_best) for part in condition.parts)
        return junction(parts, needs_all=condition.needs_all)
    return condition


def holds(
    condition: Condition,
    look_up: Callable[[Test], Any],
    ask: Callable[[Remote], bool] = lambda _: False,
) -> bool:
    if isinstance(condition, bool):
        return condition
    if isinstance(condition, Test):
        return condition.passes(look_up(condition))
    if isinstance(condition, Remote):
        return ask(condition)
    if isinstance(condition, Not):
        return not holds(condition.inner, look_up, ask)
    open_question = None
    for part in condition.parts:
        try:
            if holds(part, look_up, ask) != condition.needs_all:
                return not condition.needs_all
        except Unanswered as unanswered:
            # Another part may make the question needless.
            open_question = unanswered
    if open_question:
        raise open_question
    return condition.needs_all
