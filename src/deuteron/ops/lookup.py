"""Finds resources by the names that operators, or Neutron, have given them."""

from deuteron.model import names
from deuteron.model.errors import Conflict, NotFound
from deuteron.model.text import listed
from deuteron.resources.kinds import FLOATING_IP
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def named(ctx: Context, kind: Kind, name: str) -> Record:
    """By its id, or else by a name that only it has. A floating IP's name is its address."""
    columns = kind.table.c
    label = columns.floating_ip_address if kind is FLOATING_IP else columns.name
    found = ctx.tx.select(columns.id, [name]) or (ctx.tx.select(label, [name]) if name else [])
    if not found:
        raise NotFound("HTTPNotFound", f"No {kind.name} has the id or name {name}.")
    if len(found) > 1:
        ids = listed(row.id for row in found)
        raise Conflict("AmbiguousName", f"{name} names several; give one of the ids {ids}.")
    return found[0]


def metadata_ports(ctx: Context, network_id: str) -> list[Record]:
    """Users can give any port the same device id."""
    ports = ctx.tx.select(t.ports.c.device_id, [names.metadata_name(network_id)])
    own = network_id, names.METADATA_OWNER
    return [port for port in ports if (port.network_id, port.device_owner) == own]


def label(row: Record) -> str:
    return f"{row.name} ({row.id})" if row.name else str(row.id)
