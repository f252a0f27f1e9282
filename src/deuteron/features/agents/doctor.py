from collections import Counter

from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.findings import Finding, broken, ok, skipped, warning
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.agents import monitors, service


def chassis(ctx: Context) -> Finding:
    hosts, view = ctx.hosts.all(), ctx.hosts
    controllers = (a for a in service.by_id(ctx).values() if a["binary"] == "ovn-controller")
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
    found = [a for a in service.of_every_kind(ctx).values() if a["binary"] != "ovn-controller"]
    if dead := sorted(f"{a['agent_type']} on {a['host']}" for a in found if not a["alive"]):
        return broken("dead_agent", f"dead: {listed(dead)}", "Start them.")
    return ok(f"{len(found)} alive") if found else skipped("there is none beside ovn-controller")


def tunnels(ctx: Context) -> Finding:
    view, hosts = ctx.hosts, ctx.hosts.all()
    down = [
        (host.name, other.name, reason)
        for host in hosts
        for chassis_, reason in monitors.down_tunnels(host, view).items()
        if (other := view.by_chassis.get(chassis_)) and ctx.is_alive(other)
    ]
    if down:
        ((suspect, _),) = Counter(name for each in down for name in each[:2]).most_common(1)
        text = listed((f"{here} to {there}: {reason}" for here, there, reason in down), 3)
        advice = f"Check the network between the hosts' tunnel addresses, starting at {suspect}."
        return broken("tunnel_down", text, advice)
    if not (reporting := sum(monitors.runs_on(host, view) for host in hosts)):
        return skipped("not checked: no host runs `deuteron agent`")
    return ok(f"none is reported down, by the agents on {reporting} of {len(hosts)} host(s)")


CHECKS = (
    Check("chassis", chassis, needs_southbound=True),
    Check("host names", host_names, needs_southbound=True),
    Check("agents", other_agents, needs_southbound=True),
    Check("tunnels", tunnels, needs_southbound=True),
)
