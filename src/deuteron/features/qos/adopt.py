from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.qos import rule_types
from deuteron.features.qos.api import POLICIES
from deuteron.features.qos.tables import QosRule


def translate(importer: Importer) -> None:
    for item in importer.items(POLICIES):
        policy = importer.row_for(POLICIES, item)
        importer.add(
            replace(policy, default_of=policy.project_id if item.get("is_default") else None)
        )
        for shown in item["rules"]:
            if (fields := rule_types.FIELDS.get(shown["type"])) is not None:
                values = {each.stored_as: shown[each.name] for each in fields if each.name in shown}
                rule = QosRule(id=shown["id"], qos_policy_id=policy.id, type=shown["type"])
                importer.add(rule.updated_from(values))
