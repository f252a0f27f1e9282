"""Adds the hosts' batches to the totals in SQL, and shows those."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec.structs import asdict

from deuteron.agent_protocol.monitor import Batch, Counts
from deuteron.core.errors import Conflict
from deuteron.core.findings import timestamp
from deuteron.core.hosts import Host
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ids import RouterId
from deuteron.features.ports.tables import PORT
from deuteron.features.routers.tables import ROUTER
from deuteron.features.traffic.extension_points import TrafficListener
from deuteron.features.traffic.options import CollectorOptions, CountingOptions
from deuteron.features.traffic.tables import (
    CollectedHost,
    FloatingIpTotals,
    PortTotals,
    RouterTotals,
    Totals,
)

TABLES: Mapping[Kind[Any, Any], type[Totals]] = {
    PORT: PortTotals,
    FLOATING_IP: FloatingIpTotals,
    ROUTER: RouterTotals,
}
_RECENT_INTERVALS = 60


def acknowledged(ctx: Context, host: Host) -> str:
    return next((row.batch_id for row in ctx.tx.select(CollectedHost.id, [host.chassis])), "")


def store(ctx: Context, host: Host, batch: Batch, after: str) -> None:
    """`after`: the batch that was the host's last when this one was asked for."""
    # A router's totals come from many hosts.
    ctx.tx.lock_named("traffic")
    if acknowledged(ctx, host) != after:
        return
    ctx.tx.delete(CollectedHost.id, [host.chassis])
    ctx.tx.insert(CollectedHost(id=host.chassis, batch_id=batch.id, collected_at=ctx.tx.now))
    for kind, added in _by_resource(ctx, batch).items():
        _add(ctx, kind, added)
    for listener in ctx.registered(TrafficListener):
        listener.on_batch(ctx, host.name, batch)


def _by_resource(ctx: Context, batch: Batch) -> dict[Kind[Any, Any], dict[str, Counts]]:
    router_ids = {RouterId(subject.id) for subject, _ in batch.counts if subject.inner}
    floating = {
        (str(row.router_id), row.fixed_ip_address): row.id
        for row in ctx.tx.select(FloatingIp.router_id, router_ids)
    }
    sums: dict[Kind[Any, Any], dict[str, Counts]] = {kind: defaultdict(Counts) for kind in TABLES}
    for subject, counts in batch.counts:
        sums[ROUTER if subject.inner else PORT][subject.id] += counts
        if floating_ip_id := floating.get((subject.id, subject.inner)):
            sums[FLOATING_IP][floating_ip_id] += counts
    return sums


def _add(ctx: Context, kind: Kind[Any, Any], added: Mapping[str, Counts]) -> None:
    table, interval = TABLES[kind], ctx.options(CollectorOptions).traffic_report_interval
    end = math.ceil(math.ceil(ctx.tx.now / interval) * interval)
    stored = {row.id: row for row in ctx.tx.select(table.id, added)}
    for resource in ctx.tx.select(kind.id, added):
        before, counts = stored.get(resource.id), added[resource.id]
        recent = [*before.recent] if before else []
        _, bytes_in, bytes_out = recent.pop() if recent and recent[-1][0] == end else (end, 0, 0)
        recent.append([end, bytes_in + counts.ingress_bytes, bytes_out + counts.egress_bytes])
        values = {**asdict(_counts(before) + counts), "recent": recent[-_RECENT_INTERVALS:]}
        if before:
            ctx.tx.update(before, replace(before, **values))
        else:
            ctx.tx.insert(table(id=resource.id, **values))


def _counts(row: Totals | None) -> Counts:
    return Counts(*(getattr(row, name) for name in Counts.__struct_fields__)) if row else Counts()


def require_counting(ctx: Context) -> None:
    if not ctx.options(CountingOptions).count_traffic:
        raise Conflict("TrafficNotCounted", "This cloud has [deuteron] count_traffic turned off.")


def shown(ctx: Context, kind: Kind[Any, Any], id_: str) -> Json:
    require_counting(ctx)
    row = ctx.tx.find(TABLES[kind].id, id_)
    return {
        **asdict(_counts(row)),
        "interval": ctx.options(CollectorOptions).traffic_report_interval,
        "recent": [
            {"until": timestamp(end), "ingress_bytes": bytes_in, "egress_bytes": bytes_out}
            for end, bytes_in, bytes_out in (row.recent if row else ())
        ],
    }
