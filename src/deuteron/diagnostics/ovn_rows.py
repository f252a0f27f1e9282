"""A resource's own rows in OVN, as they are now."""

from itertools import islice
from typing import Any

from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.errors import NotFound, Unavailable
from deuteron.core.json import Json
from deuteron.core.ovn.southbound import PORT_BINDING
from deuteron.core.ovsdb.replica import Row
from deuteron.core.resources import catalog, records
from deuteron.features.ports.tables import PORT

_MOST_ROWS = 100
# A switch lists all its ports.
_MOST_MEMBERS = 20
_OF_A_BINDING = ("_uuid", "logical_port", "type", "chassis", "up", "tunnel_key", "mac", "options")


async def of(context: DiagnosticContext, kind_name: str, id_: str) -> Json:
    resources = catalog.resources(context.settings.registry).values()
    kinds = {each.kind.name: (each.kind, key) for each in resources if (key := each.kind.key_kind)}
    if kind_name not in kinds:
        raise NotFound("HTTPNotFound", f"{kind_name} is none of {', '.join(sorted(kinds))}.")
    kind, key_kind = kinds[kind_name]
    await context.read(lambda ctx: records.get(ctx, kind, id_))
    if outage := await outage_of(context.north):
        raise Unavailable("ServiceUnavailable", outage.text)
    owned = islice(context.nb.owned_by(key_kind.key(id_)), _MOST_ROWS + 1)
    rows = [_shown("NB", row_id.table, row) for row_id, row in owned]
    if kind is PORT and not await outage_of(context.south):
        where = [("logical_port", "==", id_)]
        bindings = await context.south.select(PORT_BINDING, where, _OF_A_BINDING)
        rows += (_shown("SB", PORT_BINDING, row) for row in bindings)
    return {"rows": rows[:_MOST_ROWS], "truncated": len(rows) > _MOST_ROWS}


def _shown(database: str, table: str, row: Row) -> Json:
    columns = {name: _value(value) for name, value in row.items() if name != "_uuid"}
    return {"database": database, "table": table, "uuid": row["_uuid"], "columns": columns}


def _value(value: Any) -> Any:
    if isinstance(value, set | frozenset | list | tuple):
        left = len(value) - _MOST_MEMBERS
        return [*sorted(map(str, islice(value, _MOST_MEMBERS))), *[f"{left} more"] * (left > 0)]
    return value
