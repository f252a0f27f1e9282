"""Its part in `explain`, in `doctor` and in the server's log."""

import asyncio
from collections.abc import Mapping
from functools import partial

from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.extension_points import Check, Dependency, Explainer, subjects
from deuteron.core.findings import Finding, broken, ok
from deuteron.core.loops import Loop
from deuteron.core.ovn.southbound import REDIRECT_PREFIX
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.core.worker_loops import Observer, WorkerParts
from deuteron.features.evpn import ovn
from deuteron.features.evpn.service import EVPN_PLUGIN
from deuteron.features.evpn.tables import EVPN, EvpnRouter
from deuteron.features.ovn_bgp.observer import warn_if_too_old
from deuteron.features.routers.tables import ROUTER

_NO_HOST_ADVICE = "Give a host `enable-chassis-as-gw` in ovn-cms-options, or start the dead ones."


async def _claimed(context: DiagnosticContext, row: EvpnRouter) -> Finding:
    if outage := await outage_of(context.south):
        return outage
    if host := context.sb.host_with_port(REDIRECT_PREFIX + ovn.router_port_name(row)):
        return ok(f"active on {host}")
    return broken("not_claimed", "no host carries it", _NO_HOST_ADVICE)


async def _links(context: DiagnosticContext, row: EvpnRouter) -> Mapping[str, Link]:
    return {
        "NB": partial(chain.in_northbound, context, *row.keys()),
        "claim": partial(_claimed, context, row),
    }


def _check(ctx: Context) -> Finding:
    if ctx.nb_schema and not ovn.EVPN_ROUTING.is_in(ctx.nb_schema):
        return broken(
            "ovn_too_old",
            f"this cloud's OVN is too old for {ovn.EVPN_ROUTING.name}",
            "Upgrade to OVN 26.03, or take evpn out of [DEFAULT] service_plugins.",
        )
    rows, alive = ctx.tx.rows(EvpnRouter), {h.chassis for h in ctx.hosts.all() if ctx.is_alive(h)}
    if stranded := [row.name for row in rows if alive.isdisjoint(row.chassis)]:
        return broken("no_gateway_host", f"no host carries {listed(stranded, 3)}", _NO_HOST_ADVICE)
    return ok(f"{len(rows)} VNI(s)")


def _watch_schema(worker: WorkerParts) -> Loop:
    warn_if_too_old(worker.north, ovn.EVPN_ROUTING)
    return asyncio.Event().wait


SCHEMA_WARNING = Observer("evpn", _watch_schema, runs_on_every_worker=True, plugin=EVPN_PLUGIN)

DIAGNOSTICS = (
    Explainer(EVPN, _links),
    Dependency(ROUTER, "after", lambda ctx, row: subjects(ctx, EVPN, EvpnRouter.router_id, row.id)),
    Check("evpn", _check, needs_southbound=True, plugin=EVPN_PLUGIN),
)
