from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, ok, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.subnets import availability
from deuteron.features.subnets.tables import FreeRange, Subnet

_NEARLY_FULL = 0.9


def subnets(ctx: Context) -> Finding:
    all_subnets = ctx.tx.rows(Subnet)
    free = ctx.tx.grouped(FreeRange.subnet_id, [subnet.id for subnet in all_subnets])
    sizes = ((subnet, *availability.pool_use(subnet, free[subnet.id])) for subnet in all_subnets)
    if tight := [
        f"{label(subnet)}, {total - used} of {total} left"
        for subnet, total, used in sizes
        if used >= _NEARLY_FULL * total > 0
    ]:
        advice = "Widen their allocation pools, add subnets, or delete unused ports."
        return warning("subnet_full", f"nearly full: {listed(tight, 3)}", advice)
    return ok(f"{len(all_subnets)} with room")
