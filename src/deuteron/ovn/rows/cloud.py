"""The rows that belong to no resource: default deny, and OVN's global options."""

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY
from deuteron.ovn.rows import logs, pvlan
from deuteron.ovn.rows.drops import drop_rows
from deuteron.ovn.rows.logs import Logged
from deuteron.ovn.rows.row import GLOBAL, DesiredRow, RowId, anchor, flag

DROP_GROUP = anchor(*GLOBAL_KEY)
GLOBAL_ROW = RowId(GLOBAL, GLOBAL_KEY, "options")

_DROP_PRIORITY = 1000
# Milliseconds between the BFD packets that are expected and sent, and how many may be missed.
_FAILOVER = {"normal": (1000, 100, 3), "aggressive": (500, 100, 3), "conservative": (1000, 100, 6)}


def global_rows(logged: Logged | None, settings: RowSettings) -> list[DesiredRow]:
    """`logged` is None while there is no log at all."""
    logging = {}
    if logged and logged.drops:
        logging = logs.columns(logged.drops, settings) | logs.with_replies(names.DROP_GROUP)
    return [
        DesiredRow(DROP_GROUP, {"name": names.DROP_GROUP}),
        *drop_rows(DROP_GROUP, names.DROP_GROUP, _DROP_PRIORITY, **logging),
        *(logs.meter_rows(settings) if logged else ()),
        *(pvlan.global_rows() if settings.has_pvlan else ()),
        _options(settings),
    ]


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
