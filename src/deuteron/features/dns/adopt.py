from collections.abc import Collection, Iterator

import sqlalchemy as sa

from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.core.resources.context import Context
from deuteron.features.dns import publishing
from deuteron.features.dns.tables import DNS_KEY, PublishedName
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.networks.tables import Network
from deuteron.features.ports.tables import Port


def _note_published_names(ctx: Context, importer: Importer) -> None:
    """The external DNS service has them from Neutron, and need not be told again."""
    if not ctx.settings.dns_api:
        return
    for port in importer.rows(Port):
        publishing.follow_port(ctx, port, is_renamed=False)
        # The zone's keywords stood for whoever named the port.
        for entry in (
            importer.cloud["ports"][port.id].get("dns_assignment", ())[:1] if port.dns_name else ()
        ):
            zone = entry["fqdn"].removeprefix(f"{entry['hostname']}.")
            ctx.tx.set_value(PublishedName.zone, port.id, zone)
    for floating_ip in importer.rows(FloatingIp):
        publishing.follow_floating_ip(ctx, floating_ip)
    ctx.tx.delete(OutboxMessage.recipient, [publishing.RECIPIENT])


def _keys(tx: Tx, in_nb: Collection[Key]) -> Iterator[Key]:
    named = set(tx.values(sa.select(Port.network_id).where(Port.dns_name != "")))
    every = map(DNS_KEY.key, tx.values(sa.select(Network.id)))
    return (key for key in every if key.id in named or key in in_nb)


ADOPTER = Adopter(lambda _importer: None, after_insert=_note_published_names, keys=_keys)
