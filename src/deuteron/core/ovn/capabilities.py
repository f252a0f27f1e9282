"""What only newer releases of OVN can do. NB's schema tells, and never a version number."""

from typing import NamedTuple

from deuteron.core.errors import BadRequest, Unavailable
from deuteron.core.ovsdb.schema import Schema


class Capability(NamedTuple):
    # Completes "This cloud's OVN is too old for".
    name: str
    table: str
    column: str
    # One that the column must allow.
    value: str | None = None

    def is_in(self, schema: Schema) -> bool:
        found = schema.get(self.table, {}).get(self.column)
        return found is not None and (self.value is None or self.value in found.choices)

    def require(self, schema: Schema) -> None:
        if not schema:
            reason = f"OVN's Northbound database has not yet said whether it has {self.name}."
            raise Unavailable("ServiceUnavailable", reason)
        if not self.is_in(schema):
            raise BadRequest("OvnTooOld", f"This cloud's OVN is too old for {self.name}.")
