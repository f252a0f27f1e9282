"""Fills an empty database with Neutron's resources, and with all that follows from them."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

import sqlalchemy as sa

from deuteron.ops.adopt import networks, policies, ports, routers
from deuteron.ops.adopt.fabric import Fabric
from deuteron.ops.adopt.inventory import CARRIED, Inventory
from deuteron.ops.adopt.report import Report
from deuteron.ops.adopt.rows import Rows
from deuteron.ovn import published
from deuteron.resources.dns import publishing
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import ranges
from deuteron.resources.sriov import registry
from deuteron.resources.subnets import ipam
from deuteron.store import tables as t

_AGENTS_TIMES = {
    "created_at": "created_at",
    "started_at": "started_at",
    "heard_at": "heartbeat_timestamp",
}


def fill(
    ctx: Context,
    cloud: Inventory,
    default_quotas: Mapping[str, int],
    fabric: Fabric,
    report: Report,
) -> bool:
    """False if the tables could not take it."""
    rows = Rows(cloud, report)
    segments = networks.translate(rows, fabric, ctx.settings)
    ports.translate(rows, fabric, segments, routers.translate(rows, fabric))
    policies.translate(rows)
    policies.translate_quotas(rows, default_quotas, ctx.settings.quotas)
    for host in fabric.hosts.gateways():
        rows.add(t.gateway_hosts, **host._asdict())
    known = len(report.obstacles)
    rows.check()
    if len(report.obstacles) > known:
        return False
    if "default_security_group_rules" in cloud:
        ctx.tx.run(t.rule_templates.delete())
    rows.insert(ctx.tx)
    for subnet in rows.items("subnets"):
        ipam.set_pools(ctx.tx, subnet["id"], subnet["allocation_pools"])
    ranges.adopt_configured(ctx)
    _count_usage(ctx)
    _note_published_names(ctx, cloud)
    published.publish(ctx.tx, ctx.settings.rows, ctx.settings.saved_at)
    return True


def keep_agents(ctx: Context, agents: Iterable[Json], report: Report) -> None:
    """OVN's agents are in SB. Those of SR-IOV keep their ids, and what operators have set."""
    for agent in agents:
        if agent["agent_type"] == registry.AGENT_TYPE:
            row = {name: agent.get(name) for name in t.nic_agents.c.keys()}  # noqa: SIM118
            for name, field in _AGENTS_TIMES.items():
                row[name] = datetime.fromisoformat(agent[field]).replace(tzinfo=UTC).timestamp()
            ctx.tx.insert(t.nic_agents, row)
        elif not agent["agent_type"].startswith("OVN "):
            reason = "they get no work from Deuteron; after ML2/OVS, use `sync --mode migrate`"
            report.note("agents", reason, f"{agent['agent_type']} on {agent['host']}")


def _count_usage(ctx: Context) -> None:
    for kind in (resource.kind for resource in CARRIED.values()):
        if hasattr(ctx.settings.quotas, kind.name):
            owner = kind.table.c.project_id
            for project_id, used in ctx.tx.all(sa.select(owner, sa.func.count()).group_by(owner)):
                row = {"project_id": project_id, "resource": kind.name, "own_limit": None}
                ctx.tx.add_to(t.quotas.c.used, {**row, "used": used})


def _note_published_names(ctx: Context, cloud: Inventory) -> None:
    """The external DNS service has them from Neutron, and need not be told again."""
    if not ctx.settings.dns_api:
        return
    for port in ctx.tx.all(sa.select(t.ports).where(t.ports.c.dns_name != "")):
        publishing.follow_port(ctx, port, is_renamed=False)
        # The zone's keywords stood for whoever named the port.
        for entry in cloud["ports"][port.id].get("dns_assignment", ())[:1]:
            zone = entry["fqdn"].removeprefix(f"{entry['hostname']}.")
            ctx.tx.update(t.published_names, port.id, zone=zone)
    for floating_ip in ctx.tx.all(sa.select(t.floatingips)):
        publishing.follow_floating_ip(ctx, floating_ip)
    ctx.tx.run(t.outbox.delete())
