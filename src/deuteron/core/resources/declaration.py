"""A resource is declared once. Validation, replies, filters and sorting all derive from that."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import sqlalchemy as sa

from deuteron.core.config.plugins import Plugin
from deuteron.core.db.rows import IdentifiedRow
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.values import Type, object_of

R = TypeVar("R", bound=IdentifiedRow)
# A TypedDict of the request fields that a service reads, by the names under which they are stored.
Q = TypeVar("Q")


# For a service that only copies the request's fields into a row.
PlainRequest = Mapping[str, object]


class Write(Flag):
    NEVER = 0
    ON_CREATE = auto()
    ON_UPDATE = auto()
    ALWAYS = ON_CREATE | ON_UPDATE


NEVER, ON_CREATE, ALWAYS = Write.NEVER, Write.ON_CREATE, Write.ALWAYS


class _Default(Enum):
    # The field is left out of the values, and the service decides.
    ABSENT = auto()
    REQUIRED = auto()


ABSENT, REQUIRED = _Default.ABSENT, _Default.REQUIRED

# Adds fields to the items, which come by id. Several fields may share one; it then runs once.
Fill = Callable[[Context, Mapping[Any, Json]], None]
Where = Callable[[Sequence[Any]], sa.ColumnElement[bool]]


@dataclass(frozen=True, eq=False)
class Field:
    """A reply takes the value from `fill`, else from `source`, else from the column so named.

    Where none of the three exists, the field appears in requests only.
    """

    name: str
    type: Type
    write: Write = NEVER
    default: Any = ABSENT
    _: KW_ONLY
    source: sa.ColumnElement[Any] | None = None
    fill: Fill | None = None
    # How to filter by it, when that is more than comparing its source.
    where: Where | None = None
    # False: not even a column of its name is.
    is_shown: bool = True
    # It exists only while the files ask for this.
    plugin: Plugin | None = None
    # Neutron advertises it even without its plug-in, so clients send it. It is then ignored.
    is_always_accepted: bool = False

    @property
    def fills_from_source(self) -> bool:
        """Its fill starts from its source, which saves a query for the rows that have nothing."""
        return self.source is not None and self.fill is not None

    @cached_property
    def stored_as(self) -> str:
        """The name under which services receive the value."""
        return self.source.key if isinstance(self.source, sa.Column) else self.name


def constant(name: str, type_: Type, value: Any) -> Field:
    """A field of Neutron's replies that has only one value here."""
    if isinstance(value, list):
        return Field(name, type_, fill=lambda _ctx, items: _set_all(items, name, value))
    sql_type = sa.Boolean() if isinstance(value, bool) else sa.String(64)
    return Field(name, type_, source=sa.literal(value, sql_type))


def in_text_order(name: str, key: Callable[[Any], Any] = str) -> Fill:
    """Sorts a stored list as Neutron's database does, since clients compare lists by position."""

    def fill(_ctx: Context, items: Mapping[Any, Json]) -> None:
        for item in items.values():
            item[name] = sorted(item[name], key=key)

    return fill


def _set_all(items: Mapping[str, Json], name: str, value: Any) -> None:
    for item in items.values():
        item[name] = value


class Action(NamedTuple, Generic[R]):
    """`PUT .../{id}/{name}`, which the policy rule of the same name guards."""

    name: str
    body: Type
    # Gets the row locked. Returns the reply, or None for the resource itself.
    run: Callable[[Context, R, Any], object]


class FirstUse(NamedTuple):
    """What a project must have before its first listing. The functions get the project."""

    rule: str
    is_due: Callable[[Context, str], bool]
    run: Callable[[Context, str], object]


@dataclass(frozen=True, eq=False)
class Resource(Generic[R, Q]):
    kind: Kind[R, Any]
    # As in JSON bodies, and as in URLs.
    collection: str
    path: str
    declared: tuple[Field, ...]
    _: KW_ONLY
    create: Callable[[Context, Q], R] | None = None
    # Takes locks before policy reads anything. Gets a request's first item.
    lock_for_create: Callable[[Context, Q], None] | None = None
    # Creates with the same value of this field wait for one lock, so they may share a commit.
    batch_key: str = ""
    # Both get the row locked.
    update: Callable[[Context, R, Q], object] | None = None
    delete: Callable[[Context, R], object] | None = None
    # Takes the locks that come before the row's own. Gets the id, and an update's values.
    lock_first: Callable[[Context, Any, Q | None], None] | None = None
    # Looks at a bulk request as a whole, before its items are created one by one.
    check_bulk: Callable[[Sequence[Q]], None] | None = None
    # Its column `{parent's kind}_id` says whose it is.
    parent: "Resource[Any, Any] | None" = None
    # Its URLs do not lie under its parent's.
    is_alias: bool = False
    # Its parent shows all of it, so an adoption need not ask for it.
    is_shown_in_parent: bool = False
    # `GET /v2.0` names it.
    is_core: bool = False
    # A page after an item that is not there is the first, where other lists give a 404.
    forgives_markers: bool = False
    # In JSON bodies, where that is not its kind's name.
    called: str = ""
    # What policy rules call it, where that is not its name.
    known_to_policy_as: str = ""
    # Fields that show it to other projects, but count as false on the routes of its tags.
    not_sharing_tags: tuple[str, ...] = ()
    plugin: Plugin | None = None
    # What services receive for the fields of plug-ins that are off.
    implied: Mapping[str, Any] = field(default_factory=dict)
    # Those of these fields that a request may have all the same.
    ignored: tuple[Field, ...] = ()
    actions: tuple[Action[R], ...] = ()
    # Fields with an object, whose values an update's reply spells as the client did.
    echoed: tuple[str, ...] = ()
    first_use: FirstUse | None = None
    # A long list is built this many items at a time. Lower it where one item can be large.
    items_in_a_part: int = 256
    # Takes out of an item what the listing's filters rule out.
    narrow: Callable[[Json, Mapping[str, Sequence[Any]]], None] | None = None

    @property
    def name(self) -> str:
        return self.called or self.kind.name

    @property
    def under(self) -> "Resource[Any, Any] | None":
        return None if self.is_alias else self.parent

    def rule(self, verb: str) -> str:
        return f"{verb}_{self.known_to_policy_as or self.name}"

    def create_own(self, ctx: Context, **values: object) -> R:
        """For a feature that needs one: as a request with these fields would, without policy."""
        assert self.create
        return self.create(ctx, cast(Q, {**self.defaults, **values}))

    def with_only(self, plugins: Collection[Plugin]) -> Self:
        kept = tuple(f for f in self.declared if f.plugin is None or f.plugin in plugins)
        ignored = tuple(
            f for f in self.declared if f.is_always_accepted and f.plugin not in plugins
        )
        return replace(self, declared=kept, implied=self.defaults, ignored=ignored)

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        return {f.name: f for f in self.declared}

    @cached_property
    def sources(self) -> Mapping[str, sa.ColumnElement[Any]]:
        """The SQL expression of each field that has one."""
        columns = self.kind.table.c
        found = {
            f.name: columns.get(f.name) if f.source is None else f.source
            for f in self.declared
            if f.is_shown
        }
        return {name: source for name, source in found.items() if source is not None}

    @cached_property
    def defaults(self) -> Mapping[str, Any]:
        """What services receive for the fields that a create leaves out."""
        own = {f.stored_as: f.default for f in self.declared if not isinstance(f.default, _Default)}
        return {**self.implied, **own}

    @cached_property
    def creatable(self) -> frozenset[str]:
        return frozenset(f.name for f in self.declared if ON_CREATE in f.write)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for name in self.creatable if self.fields[name].default is REQUIRED)

    @cached_property
    def fills(self) -> Mapping[str, Fill]:
        return {f.name: f.fill for f in self.declared if f.fill}

    @cached_property
    def sortable(self) -> Mapping[str, sa.ColumnElement[Any]]:
        return {
            name: source
            for name, source in self.sources.items()
            if not isinstance(source.type, sa.JSON) and not self.fields[name].fills_from_source
        }

    @cached_property
    def filterable(self) -> Mapping[str, Field]:
        return {name: f for name, f in self.fields.items() if f.where or name in self.sortable}

    def by_field_name(self, values: Json) -> Json:
        """The values that services receive, under the names that clients and policy use."""
        return {f.name: values[f.stored_as] for f in self.declared if f.stored_as in values}

    def body(self, write: Write) -> Type:
        """The shape of a request, for the OpenAPI document."""
        writable = [f for f in self.declared if write in f.write]
        needed = {f.name: f.type for f in writable if f.default is REQUIRED and write is ON_CREATE}
        return object_of({self.name: object_of(needed, {f.name: f.type for f in writable})})


AnyResource = Resource[Any, Any]


@dataclass(frozen=True)
class ExtraFields:
    """A feature's fields on a base feature's resource."""

    to: AnyResource
    fields: Sequence[Field]
