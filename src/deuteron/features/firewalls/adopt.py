from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.firewalls import priorities
from deuteron.features.firewalls.api import FIREWALL_GROUPS, FIREWALL_POLICIES, FIREWALL_RULES
from deuteron.features.firewalls.groups import DEFAULT_NAME
from deuteron.features.firewalls.policies import MOST_RULES
from deuteron.features.firewalls.tables import FirewallPort, PolicyEntry
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import is_interface


def translate(importer: Importer) -> None:
    importer.carry(FIREWALL_RULES)
    importer.carry(FIREWALL_POLICIES)
    for item in importer.items(FIREWALL_POLICIES):
        if len(item["firewall_rules"]) > MOST_RULES:
            importer.report.refuse(
                "firewall_policies", f"it has more than {MOST_RULES} rules", item["id"]
            )
            continue
        for rule_id, priority in priorities.assign(item["firewall_rules"], {}).items():
            importer.add(PolicyEntry(policy_id=item["id"], rule_id=rule_id, priority=priority))
    for item in importer.items(FIREWALL_GROUPS):
        group = importer.row_for(FIREWALL_GROUPS, item)
        importer.add(
            replace(group, default_of=group.project_id if group.name == DEFAULT_NAME else None)
        )
        for port_id in item["ports"]:
            if (port := importer.find(Port, port_id)) and is_interface(port):
                importer.add(FirewallPort(port_id=port_id, group_id=group.id))
            else:
                reason = "this port is no router's interface, so the original has not filtered it"
                importer.report.lose("firewall_groups.ports", reason, port_id)
