"""The rows that belong to no resource: default deny, and OVN's global options."""

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY
from deuteron.ovn.rows.row import ACL, GLOBAL, DesiredRow, RowId, anchor, flag

DROP_GROUP = anchor(*GLOBAL_KEY)
GLOBAL_ROW = RowId(GLOBAL, GLOBAL_KEY, "options")
DROP_MATCHES = {
    "to-lport": f"outport == @{names.DROP_GROUP} && ip",
    "from-lport": f"inport == @{names.DROP_GROUP} && ip",
}

_DROP_PRIORITY = 1000
# Milliseconds between the BFD packets that are expected and sent, and how many may be missed.
_FAILOVER = {"normal": (1000, 100, 3), "aggressive": (500, 100, 3), "conservative": (1000, 100, 6)}


def global_rows(_state: object, settings: RowSettings) -> list[DesiredRow]:
    drops = [
        DesiredRow(
            RowId(ACL, GLOBAL_KEY, direction),
            {"direction": direction, "priority": _DROP_PRIORITY, "match": match, "action": "drop"},
            ((DROP_GROUP, "acls"),),
        )
        for direction, match in DROP_MATCHES.items()
    ]
    return [DesiredRow(DROP_GROUP, {"name": names.DROP_GROUP}), *drops, _options(settings)]


def _options(settings: RowSettings) -> DesiredRow:
    manual = settings.bfd_min_rx, settings.bfd_min_tx, settings.bfd_mult
    timers = map(str, _FAILOVER.get(settings.ha_failover_strategy, manual))
    options = {
        **dict(zip(("bfd-min-rx", "bfd-min-tx", "bfd-mult"), timers, strict=True)),
        "ignore_lsp_down": flag(settings.ignore_lsp_down),
        "fdb_removal_limit": str(settings.fdb_removal_limit),
        "mac_binding_removal_limit": str(settings.mac_binding_removal_limit),
    }
    external_ids = {"neutron:fip-distributed": str(settings.enable_distributed_floating_ip)}
    return DesiredRow(GLOBAL_ROW, {"options": options, "external_ids": external_ids})
