from deuteron.core.adoption.importer import Importer
from deuteron.features.metering.api import LABELS, RULES


def translate(importer: Importer) -> None:
    importer.carry(LABELS)
    importer.carry(RULES)
