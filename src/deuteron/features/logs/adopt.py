from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.logs.api import LOGS


def translate(importer: Importer) -> None:
    for item in importer.items(LOGS):
        log = importer.row_for(LOGS, item)
        # In Neutron, one that names nothing covers all projects, whoever owns it.
        importer.add(replace(log, is_cloud_wide=not (log.resource_id or log.target_id)))
