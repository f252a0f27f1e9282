from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.findings import Finding, ok, skipped, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.traffic.options import CollectorOptions, CountingOptions
from deuteron.features.traffic.tables import CollectedHost

_MISSED_COLLECTIONS = 3
_GRACE = 30.0


def _counted(ctx: Context) -> Finding:
    if not ctx.options(CountingOptions).count_traffic:
        return skipped("[deuteron] count_traffic is off")
    longest = _MISSED_COLLECTIONS * ctx.options(CollectorOptions).traffic_report_interval + _GRACE
    rows = ctx.tx.rows(CollectedHost)
    heard = {row.id for row in rows if ctx.tx.now - row.collected_at < longest}
    if silent := sorted(host.name for host in ctx.hosts.all() if host.chassis not in heard):
        advice = "Run `deuteron agent` on every host, gateways too, and read its log."
        return warning("traffic_not_counted", f"no counts come from {listed(silent)}", advice)
    return ok(f"counted on {len(ctx.hosts.all())} host(s)")


CHECKS = (Check("traffic", _counted, needs_southbound=True),)
