from deuteron.core.adoption.importer import Importer
from deuteron.features.rbac import grants
from deuteron.features.rbac.api import OBJECT_TYPES, RBAC_POLICIES


def translate(importer: Importer) -> None:
    for item in importer.items(RBAC_POLICIES):
        if item["object_type"] in OBJECT_TYPES:
            importer.add(grants.with_foreign_key(importer.row_for(RBAC_POLICIES, item)))
