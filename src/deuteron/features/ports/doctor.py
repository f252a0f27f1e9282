import sqlalchemy as sa

from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, ok, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.ports.tables import FAILED, Port

_FAILED = sa.select(Port.table).where(Port.vif_type == FAILED).order_by(Port.id)


def bindings(ctx: Context) -> Finding:
    if failed := ctx.tx.rows(Port, _FAILED):
        text = f"failed: {listed(map(label, failed), 3)}"
        return warning("binding_failed", text, "`deuteron explain port ID` says why.")
    return ok("none has failed")
