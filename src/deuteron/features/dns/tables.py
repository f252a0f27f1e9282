from deuteron.core.db.rows import NAME, Column, IdentifiedRow, column, json_list
from deuteron.core.keys import KeyKind
from deuteron.core.reconcile.fanout import Aspect
from deuteron.store.columns import text


class PublishedName(IdentifiedRow, table="published_names"):
    """What the external DNS service has been told of a port or a floating IP, whose id it has."""

    project_id: Column[str] = column(NAME)
    zone: Column[str] = column(text(1024))
    name: Column[str] = column(NAME)
    addresses: Column[list[str]] = json_list()


PUBLISHED_ZONE = Aspect("the zone in which a port's name is published")

# All names on one network, whose id it has.
DNS_KEY = KeyKind("dns", "DNS", has_own_uuids=False)
