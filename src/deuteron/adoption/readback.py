"""Holds what our API would answer against what Neutron's did, field by field."""

from deuteron.adoption.inventory import CARRIED, QUOTAS, canonical, differing
from deuteron.core.adoption.importer import Inventory
from deuteron.core.adoption.report import Report
from deuteron.core.json import Json
from deuteron.core.resources.declaration import NEVER
from deuteron.features.ports.adopt import BINDINGS

_MEANINGLESS = {
    # How Neutron's agents run a router.
    *("routers.distributed", "routers.ha", "routers.ha_vr_id"),
    # Some lists show these copies of other fields.
    *("routers.gw_port_id", "routers.qos_policy_id", "routers.qos_network_policy_id"),
    "floatingips.qos_network_policy_id",
}


def compare(theirs: Inventory, ours: Inventory, report: Report) -> None:
    for collection in theirs.keys() & ours.keys():
        for id_, item in theirs[collection].items():
            if shown := ours[collection].get(id_):
                _compare(collection, id_, item, shown, report)
            elif item.get("default") is True:
                report.note(collection, "the files here lack these default ranges", id_)
            else:
                report.lose(collection, "Deuteron cannot keep these", id_)


def _compare(collection: str, id_: str, theirs: Json, ours: Json, report: Report) -> None:
    for name in differing(theirs, {name: ours.get(name) for name in theirs}):
        topic = f"{collection}.{name}"
        field = CARRIED[collection].fields.get(name) if collection in CARRIED else None
        if topic in _MEANINGLESS or (name not in ours and not canonical(name, theirs[name])):
            continue
        if collection == QUOTAS and name not in ours:
            report.note(topic, "Deuteron has no such limit", id_)
        elif name in ours or collection == BINDINGS or (field and not field.plugin):
            # We work out what clients cannot write, and Neutron's may be out of date.
            tell = report.note if field and field.write is NEVER else report.lose
            values = f"{theirs[name]!r} becomes {ours.get(name)!r}"
            tell(topic, "it would read differently", f"{id_}: {values}")
        elif field:
            reason = "it is in use, and service_plugins or extension_drivers here leave it off"
            report.lose(topic, reason, id_)
        else:
            report.lose(topic, "it is in use, and Deuteron has no such field", id_)
