from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, broken, ok, skipped, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.routers.placement import Placements
from deuteron.features.routers.tables import DrainedHost


def gateways(ctx: Context) -> Finding:
    placements = Placements(ctx)
    dead = {h.chassis for h in ctx.hosts.all() if not ctx.is_alive(h)}
    carriers = {
        label(router): len(placements.priorities[router.id].keys() - dead)
        for router in placements.routers.values()
    }
    advice = "Add gateway hosts, or start the dead ones; see `deuteron gateways list`."
    if stranded := [router for router, count in carriers.items() if not count]:
        return broken("no_gateway_host", f"no host carries {listed(stranded, 3)}", advice)
    if alone := [router for router, count in carriers.items() if count == 1]:
        return warning("no_standby", f"no standby for {listed(alone, 3)}", advice)
    return ok(f"{len(carriers)} router(s) with a standby") if carriers else skipped("there is none")


def drains(ctx: Context) -> Finding:
    if hosts := [row.host for row in ctx.tx.rows(DrainedHost)]:
        advice = f"When its maintenance is over, run `deuteron gateways undrain {hosts[0]}`."
        return warning("host_drained", f"drained: {listed(hosts)}", advice)
    return ok("no host is drained")
