"""A key names the smallest unit that is reconciled: one resource and the NB rows that it owns."""

import uuid
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from deuteron.core import names

_UUID_NAMESPACE = uuid.UUID("6f0c5a52-30c7-4a4b-9f0e-d3e07e2a11d2")


class Key(NamedTuple):
    kind: str
    id: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"

    @staticmethod
    def parse(text: str) -> "Key":
        kind, _, id_ = text.partition(":")
        return Key(kind, id_)


class RowId(NamedTuple):
    """Identifies an NB row by its owner, whatever UUID it has."""

    table: str
    owner: Key
    # Tells a key's rows apart. Its anchor, which carries its generation, has none.
    part: str = ""
    has_owners_uuid: bool = False

    @property
    def uuid(self) -> str:
        """The UUID that we give the row, so that inserting it twice fails."""
        return self.owner.id if self.has_owners_uuid else _derived_uuid(self.owner, self.part)


@lru_cache(maxsize=1024)
def _derived_uuid(owner: Key, part: str) -> str:
    return str(uuid.uuid5(_UUID_NAMESPACE, f"{owner}/{part}"))


@dataclass(frozen=True, eq=False)
class KeyKind:
    # Stored in SQL, and shown by `sync`. Never change one.
    name: str
    # The NB table of each key's anchor: its main row, which must have `external_ids`.
    anchor_table: str
    # False if its ids are no UUIDs, or are also those of another kind of key.
    has_own_uuids: bool = True
    # Its rows let traffic through, so a repair removes them first and adds them last.
    allows_traffic: bool = False
    # The first `PROJECTION_VERSION` that has it. No request marks one while older workers run.
    since_version: int = 1

    def key(self, id_: str) -> Key:
        return Key(self.name, id_)

    def anchor(self, id_: str) -> RowId:
        return RowId(self.anchor_table, Key(self.name, id_), "", self.has_own_uuids)

    def anchor_named(self, text: str | None, prefix: str = "") -> RowId | None:
        """The anchor whose id follows the prefix, if the text has that form."""
        if text and text.startswith(prefix) and names.is_uuid(id_ := text[len(prefix) :]):
            return self.anchor(id_)
        return None


GLOBAL_KEY = KeyKind("global", "Port_Group", has_own_uuids=False)
# The one key of that kind. It owns the rows that belong to no resource.
CLOUD = GLOBAL_KEY.key("cloud")
