"""How a feature says which NB rows its state asks for."""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

from deuteron.core.config.feature_options import RowSettings
from deuteron.core.db.rows import IdentifiedRow, RowColumn
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.keys import KeyKind
from deuteron.core.ovn.differences import Difference
from deuteron.core.ovn.ownership import NbIndex
from deuteron.core.ovn.rows import DesiredRow

R = TypeVar("R", bound=IdentifiedRow)
S = TypeVar("S")
E = TypeVar("E")

# For each index that a feature has declared, the values that other programs' rows put into it.
ForeignRows = Mapping[NbIndex[Any], Container[Any]]


@dataclass(frozen=True, eq=False)
class Projection(Generic[S]):
    kind: KeyKind
    # Reads the state of many keys at once, by id. A resource that is gone is left out.
    load: Callable[[Tx, Collection[Any]], Mapping[Any, S]]
    # Pure: no SQL, no clock and no randomness.
    project: Callable[[S, RowSettings], Iterable[DesiredRow]]
    _: KW_ONLY
    # Adds the facts in other programs' NB rows that shape ours.
    inform: Callable[[S, ForeignRows], S] = lambda state, _foreign: state
    # Outbox messages that a write of these differences calls for: each one's service and body. They
    # are stored before the write, so that a crash loses none, with the key as their subject.
    messages: Callable[[Sequence[Difference]], Iterable[tuple[str, Json]]] | None = None


@dataclass(frozen=True, eq=False)
class Contribution(Generic[S, E]):
    """Adds to the rows of a base feature's keys.

    A row with the id of one that the key already has is merged into it: maps by key, and
    memberships by adding them. Any other column is replaced.
    """

    to: Projection[S]
    # Gets the keys' states by id, and leaves out those to which it adds nothing.
    load: Callable[[Tx, Mapping[Any, S]], Mapping[Any, E]]
    project: Callable[[S, E, RowSettings], Iterable[DesiredRow]]


@dataclass(frozen=True, eq=False)
class Derivation(Generic[S]):
    """Adds rows that follow from all of a key's others, whoever has contributed them."""

    to: Projection[S]
    # Gets the keys' states by id, and returns the ids to which it applies.
    choose: Callable[[Tx, Mapping[Any, S]], Container[Any]]
    derive: Callable[[Sequence[DesiredRow]], Iterable[DesiredRow]]


def for_every_key(_tx: Tx, states: Mapping[str, object]) -> dict[str, None]:
    """The `load` of a contribution that needs nothing from SQL."""
    return dict.fromkeys(states)


def rows_by(id_column: RowColumn[R, Any]) -> Callable[[Tx, Collection[Any]], dict[Any, R]]:
    """The `load` of a projection whose state is one row."""
    return lambda tx, ids: {row.id: row for row in tx.select(id_column, ids)}
