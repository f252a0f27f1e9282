from typing import NewType

from deuteron.core.db.rows import (
    ADDRESS,
    NAME,
    WORD,
    Column,
    OwnedRow,
    column,
    json_object,
    primary_id,
    reference,
)
from deuteron.core.keys import KeyKind
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import PortId

TapMirrorId = NewType("TapMirrorId", str)

TO_A_PORT = "lport"
SHORT_ID_LENGTH = 6


class TapMirror(OwnedRow, table="tap_mirrors"):
    id: Column[TapMirrorId] = primary_id()
    # The start of its id. The names of its NB rows have no more of it, and must be unique.
    short_id: Column[str] = column(WORD, unique=True)
    name: Column[str] = column(NAME)
    description: Column[str] = column(NAME)
    # Both cascade, because servers of a release without mirrors may delete these ports.
    port_id: Column[PortId] = reference("ports", cascade=True, index=True)
    remote_port_id: Column[PortId | None] = reference("ports", cascade=True, null=True, index=True)
    remote_ip: Column[str | None] = column(ADDRESS, null=True)
    mirror_type: Column[str] = column(WORD)
    # The tunnel id for IN, OUT or BOTH, as the client wrote it.
    directions: Column[dict[str, int | str | None]] = json_object()

    def row_names(self) -> dict[str, str]:
        """By direction."""
        return {each: f"tm_{each.lower()}_{self.short_id}" for each in self.directions}

    def tunnel_ids(self) -> list[int]:
        return [int(each) for each in self.directions.values() if each is not None]


# One direction of a mirror. Its id is the name of its row.
MIRROR_KEY = KeyKind("mirror", "Mirror", has_own_uuids=False, since_version=2)

TAP_MIRROR = Kind(
    "tap_mirror",
    TapMirror.id,
    ("TapMirrorNotFound", "Tap Mirror {id} does not exist"),
    is_own(TapMirror),
)
