"""What an adoption has found."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from deuteron.core.reconcile.sync import Finding

# Hears of each step, and how much of it is done, of how much if that is known.
Progress = Callable[[str, int, int | None], None]


class Topic(NamedTuple):
    # A collection or an extension, or a collection and a field, as in `ports.hints`.
    name: str
    reason: str


@dataclass
class Report:
    # The topics that the operator has chosen to go without.
    left_behind: Collection[str] = ()
    counts: dict[str, int] = field(default_factory=dict)
    # Each with the resources that it concerns. An obstacle stops the adoption.
    obstacles: dict[Topic, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: dict[Topic, list[str]] = field(default_factory=lambda: defaultdict(list))
    # The obstacles that are only a loss, which the operator may accept.
    losses: set[str] = field(default_factory=set)
    # What the first `serve` will change in NB, and Neutron's leftovers there, which stay.
    rows: list[Finding] = field(default_factory=list)
    is_adopted: bool = False

    def refuse(self, name: str, reason: str, *examples: str) -> None:
        self.obstacles[Topic(name, reason)] += examples

    def lose(self, name: str, reason: str, *examples: str) -> None:
        if name in self.left_behind:
            self.note(name, f"left behind: {reason}", *examples)
        else:
            self.losses.add(name)
            self.refuse(name, reason, *examples)

    def note(self, name: str, reason: str, *examples: str) -> None:
        self.notes[Topic(name, reason)] += examples
