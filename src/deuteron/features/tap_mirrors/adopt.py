from collections.abc import Collection, Iterator
from dataclasses import replace

from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.features.tap_mirrors import ovn
from deuteron.features.tap_mirrors.api import TAP_MIRRORS
from deuteron.features.tap_mirrors.tables import MIRROR_KEY, SHORT_ID_LENGTH, TapMirror


def _translate(importer: Importer) -> None:
    has_both = ovn.BOTH_DIRECTIONS.is_in(importer.ovn.nb.replica.schema)
    for item in importer.items(TAP_MIRRORS):
        mirror = importer.row_for(TAP_MIRRORS, item)
        # The original stores such a mirror, although OVN refuses its row. The report names it.
        if has_both or "BOTH" not in mirror.directions:
            importer.add(replace(mirror, short_id=mirror.id[:SHORT_ID_LENGTH]))


def _keys(tx: Tx, _in_nb: Collection[Key]) -> Iterator[Key]:
    for mirror in tx.rows(TapMirror):
        yield from map(MIRROR_KEY.key, mirror.row_names().values())


ADOPTER = Adopter(_translate, keys=_keys)
