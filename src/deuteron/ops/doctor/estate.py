"""Checks of what the control plane looks after: hosts, bindings, gateways and addresses."""

from collections import Counter

import sqlalchemy as sa

from deuteron.model.findings import Finding, broken, ok, skipped, warning
from deuteron.model.text import listed
from deuteron.ops.lookup import label
from deuteron.resources import agents
from deuteron.resources.machinery.context import Context
from deuteron.resources.networks import availability
from deuteron.resources.ports import binding
from deuteron.resources.routers.placement import Placements
from deuteron.store import tables as t

_NEARLY_FULL = 0.9
_FAILED = sa.select(t.ports).where(t.ports.c.vif_type == binding.FAILED).order_by(t.ports.c.id)


def chassis(ctx: Context) -> Finding:
    hosts, view = ctx.hosts.all(), ctx.hosts
    controllers = (a for a in agents.by_id(ctx).values() if a["binary"] == "ovn-controller")
    if dead := sorted(agent["host"] for agent in controllers if not agent["alive"]):
        advice = "Start ovn-controller there. For a host that is gone, delete its network agents."
        return broken("dead_chassis", f"dead: {listed(dead)}", advice)
    if not hosts:
        return warning("no_chassis", "there is none", "Start ovn-controller on the hosts.")
    # One ping may be on its way.
    if slow := sorted(h.name for h in hosts if view.last_ping_sent - h.last_ping_answered > 1):
        advice = "See whether ovn-controller is overloaded there, or has just stopped."
        return warning("lagging_chassis", f"lagging: {listed(slow)}", advice)
    return ok(f"{len(hosts)} alive")


def host_names(ctx: Context) -> Finding:
    counts = Counter(host.name for host in ctx.hosts.all())
    if doubled := sorted((h.name, h.chassis) for h in ctx.hosts.all() if counts[h.name] > 1):
        return broken(
            "duplicate_host",
            f"chassis share a name: {listed(f'{name} ({id_})' for name, id_ in doubled)}",
            "Ports may go to the wrong one. Run `openstack network agent delete ID` for a former "
            "chassis, or give each host its own external_ids:hostname.",
        )
    return ok("each is unique")


def other_agents(ctx: Context) -> Finding:
    found = [a for a in agents.of_every_kind(ctx).values() if a["binary"] != "ovn-controller"]
    if dead := sorted(f"{a['agent_type']} on {a['host']}" for a in found if not a["alive"]):
        return broken("dead_agent", f"dead: {listed(dead)}", "Start them.")
    return ok(f"{len(found)} alive") if found else skipped("there is none beside ovn-controller")


def bindings(ctx: Context) -> Finding:
    if failed := ctx.tx.all(_FAILED):
        text = f"failed: {listed(map(label, failed), 3)}"
        return warning("binding_failed", text, "`deuteron explain port ID` says why.")
    return ok("none has failed")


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


def subnets(ctx: Context) -> Finding:
    all_subnets = ctx.tx.all(sa.select(t.subnets).order_by(t.subnets.c.id))
    free = ctx.tx.grouped(t.free_ranges.c.subnet_id, [subnet.id for subnet in all_subnets])
    sizes = ((subnet, *availability.pool_use(subnet, free[subnet.id])) for subnet in all_subnets)
    if tight := [
        f"{label(subnet)}, {total - used} of {total} left"
        for subnet, total, used in sizes
        if used >= _NEARLY_FULL * total > 0
    ]:
        advice = "Widen their allocation pools, add subnets, or delete unused ports."
        return warning("subnet_full", f"nearly full: {listed(tight, 3)}", advice)
    return ok(f"{len(all_subnets)} with room")
