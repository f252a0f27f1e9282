"""Which NB rows, columns and map keys are ours, and which key owns each row.

Everything else stays as it is: other programs' rows and keys, and what northd writes. Each feature
declares its share of a table, and several features may have rows in the same one.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeVar

from deuteron.core.keys import KeyKind, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.rows import GENERATION, GLOBAL_ROW, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.core.registry import Registry

K = TypeVar("K", bound=Hashable)

# Whether Neutron's value and ours mean the same.
Equivalence = Callable[[Any, Any], bool]
Respell = Callable[[Sequence[tuple[DesiredRow, Row | None]]], Iterable[DesiredRow]]


@dataclass(frozen=True)
class Owned:
    table: str
    _: KW_ONLY
    # Recognises a row by what Neutron would have written, whatever its UUID. None: it is not ours.
    identify: Callable[[Row], RowId | None] | None = None
    # For rows that carry no id: which part of its holder's key such a row is, if any.
    as_child: Callable[[Row], str | None] | None = None
    # Columns that are wholly ours, in the rows that we recognise.
    columns: Sequence[str] = ()
    # Maps of which only some keys are ours. With none named, all are, and they change singly.
    maps: Mapping[str, Collection[str]] = field(default_factory=dict)
    # Sets of references. Each member belongs to the row that it refers to, in the table named.
    containers: Mapping[str, str] = field(default_factory=dict)
    # References to rows that may belong to this row's key, and those rows' table.
    children: Mapping[str, str] = field(default_factory=dict)
    # Columns that we only read.
    observed: Sequence[str] = ()
    # Those of all these columns that older versions of OVN lack.
    optional: Sequence[str] = ()
    # For adopted rows, by column and map key. An empty key stands for any. See `adopted_rows.py`.
    equivalent: Mapping[tuple[str, str], Equivalence] = field(default_factory=dict)
    # Likewise, for differences that span several values. It gets all of a key's rows in the table.
    respell: Respell | None = None
    # Its columns and map keys are ours only in the rows of these kinds of key. Empty: in all.
    only_for: Collection[KeyKind] = ()
    # Its map keys are ours only in the rows to which a projection gives them.
    never_removes: bool = False


@dataclass(frozen=True, eq=False)
class NbIndex(Generic[K]):
    """Finds any program's rows by values that they hold. An `Owned` must name those columns."""

    table: str
    values_of: Callable[[Row], Iterable[K]]


def external_ids(neutrons: str, *others: str) -> frozenset[str]:
    """Our generation, these names with `neutron:` before them, and the others as they are."""
    return frozenset({GENERATION, *others, *(f"neutron:{name}" for name in neutrons.split())})


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


class Table:
    """All features' shares of one table."""

    def __init__(self, shares: Sequence[Owned]) -> None:
        self.shares = shares
        # A later feature's rows may look like a base feature's, which does not know of them.
        self._identifiers = [share.identify for share in reversed(shares) if share.identify]
        self._child_namers = [share.as_child for share in shares if share.as_child]
        self.can_be_a_child = bool(self._child_namers)
        self.columns = tuple(dict.fromkeys(name for share in shares for name in share.columns))
        self.containers = {name: of for share in shares for name, of in share.containers.items()}
        self.children = {name: of for share in shares for name, of in share.children.items()}
        self.equivalent = {at: same for share in shares for at, same in share.equivalent.items()}
        self.maps: dict[str, set[str]] = {}
        for share in shares:
            for name, keys in share.maps.items():
                self.maps.setdefault(name, set()).update(keys)
        observed = (name for share in shares for name in share.observed)
        self.replicated = [*dict.fromkeys((*self.columns, *self.maps, *self.containers, *observed))]
        self.never_removed = {
            (name, key)
            for s in shares
            if s.never_removes
            for name in s.maps
            for key in s.maps[name]
        }
        self._by_kind: dict[str, Table] = {}

    def for_kind(self, kind: str) -> "Table":
        """Without the shares that are only for other kinds of key."""
        if kind not in self._by_kind:
            self._by_kind[kind] = Table(
                [s for s in self.shares if not s.only_for or kind in (k.name for k in s.only_for)]
            )
        return self._by_kind[kind]

    def identify(self, row: Row) -> RowId | None:
        for identify in self._identifiers:
            if row_id := identify(row):
                return row_id
        return None

    def as_child(self, row: Row) -> str | None:
        return next(filter(None, (name(row) for name in self._child_namers)), None)

    def require_declared(self, row: DesiredRow) -> None:
        """Anything else would be inserted with the row, and then never be updated."""
        for name, value in row.columns.items():
            if name in self.maps:
                if self.maps[name] and not self.maps[name].issuperset(value):
                    undeclared = min(value.keys() - self.maps[name])
                    raise ValueError(f"no feature owns {row.id.table} {name}:{undeclared}")
            elif name not in self.columns:
                raise ValueError(f"no feature owns {row.id.table} {name}")


def tables_of(registry: Registry) -> dict[str, Table]:
    everywhere = Owned(
        nb_tables.GLOBAL,
        identify=lambda _row: GLOBAL_ROW,
        maps={"external_ids": external_ids("")},
        observed=["nb_cfg"],
    )
    shares: dict[str, list[Owned]] = {}
    for share in (everywhere, *registry.all(Owned)):
        shares.setdefault(share.table, []).append(share)
    return {name: Table(each) for name, each in shares.items()}
