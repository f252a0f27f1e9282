from collections.abc import Collection, Iterator
from dataclasses import replace

from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.keys import Key
from deuteron.features.port_forwarding import service
from deuteron.features.port_forwarding.api import PORT_FORWARDINGS
from deuteron.features.port_forwarding.tables import FORWARDING_KEY, PortForwarding


def _translate(importer: Importer) -> None:
    for item in importer.items(PORT_FORWARDINGS):
        external, internal = _span(item, "external"), _span(item, "internal")
        request = service.ForwardingRequest(
            external_port_range=external, internal_port_range=internal
        )
        row = replace(importer.row_for(PORT_FORWARDINGS, item), floatingip_id=item["floatingip_id"])
        importer.add(service.with_request(row, request))


def _span(item: Json, side: str) -> tuple[int, int]:
    low, _, high = str(item.get(f"{side}_port_range") or item[f"{side}_port"]).partition(":")
    return int(low), int(high or low)


def _keys(tx: Tx, _in_nb: Collection[Key]) -> Iterator[Key]:
    return (
        FORWARDING_KEY.key(id_) for row in tx.rows(PortForwarding) for id_ in row.balancer_ids()
    )


ADOPTER = Adopter(_translate, keys=_keys)
