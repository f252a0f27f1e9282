"""What users have changed since the adoption, which Neutron would not know on the way back."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.adoption import inventory
from deuteron.adoption.inventory import CARRIED, canonical, label
from deuteron.core.adoption.importer import Inventory
from deuteron.core.db.tables import AdoptedResource, DatabaseIdentity
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import CannotStart
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import NEVER

# Clients change these with calls of their own.
_BY_ACTION = {"rules", "external_gateways"}
# A gateway is bound wherever OVN has it active.
_OVNS_CHOICE = ("network:router_gateway", "binding:host_id")


class Change(NamedTuple):
    # created, changed or deleted.
    verb: str
    collection: str
    id: str
    name: str
    fields: list[str]
    # As the API shows it now.
    resource: Json | None


def remember(tx: Tx, cloud: Inventory) -> None:
    for collection, items in cloud.items():
        rows = (
            AdoptedResource(
                collection=collection, id=id_, name=label(item), digests=_digests(collection, item)
            )
            for id_, item in items.items()
        )
        tx.insert(*rows)


def since_adoption(ctx: Context) -> Iterator[Change]:
    if not ctx.tx.values(sa.select(DatabaseIdentity.inheritance))[0]:
        raise CannotStart("This cloud was not adopted from Neutron")
    for collection, items in inventory.of_database(ctx):
        then = {row.id: row for row in ctx.tx.select(AdoptedResource.collection, [collection])}
        for id_, item in items.items():
            if id_ not in then:
                yield Change("created", collection, id_, label(item), [], item)
            elif fields := inventory.differing(then[id_].digests, _digests(collection, item)):
                yield Change("changed", collection, id_, label(item), fields, item)
        for id_ in sorted(then.keys() - items.keys()):
            yield Change("deleted", collection, id_, then[id_].name, [], None)


def _digests(collection: str, item: Json) -> dict[str, str]:
    """Of each field that clients can write, and that is not empty."""
    fields = CARRIED[collection].fields if collection in CARRIED else {}
    return {
        name: hashlib.sha256(repr(value).encode()).hexdigest()[:12]
        for name in item
        if name not in fields or fields[name].write is not NEVER or name in _BY_ACTION
        if (item.get("device_owner"), name) != _OVNS_CHOICE
        if (value := canonical(name, item[name])) is not None
    }
