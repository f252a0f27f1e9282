from collections.abc import Mapping
from functools import partial

import sqlalchemy as sa

from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.extension_points import Explainer, NorthboundCheck
from deuteron.core.findings import Finding, broken, ok, skipped, warning
from deuteron.core.text import listed
from deuteron.features.load_balancers import rows
from deuteron.features.ports.explain import PortLinks
from deuteron.features.ports.tables import PORT, Port

SYNC = (
    "Octavia owns these rows, and `deuteron sync` cannot restore them. On an Octavia host, run "
    "`octavia-ovn-db-sync-util`."
)

_VIP_PORTS = sa.select(Port.id).where(rows.IS_VIP)


async def _balancer(context: DiagnosticContext, port: Port) -> Finding:
    if outage := await outage_of(context.north):
        return outage
    found = [each for each in await rows.balancers(context.north) if port.id in each.vip_port_ids]
    if not found:
        return broken("no_load_balancer", "NB has no Load_Balancer for this address", SYNC)
    name = found[0].name
    listeners = {vip: members for each in found for vip, members in each.members.items()}
    if not any(listeners.values()):
        advice = f"See `openstack loadbalancer status show {name}`."
        return broken("no_member", f"load balancer {name} has no listener with a member", advice)
    served = (f"{vip} to {len(members)} member(s)" for vip, members in sorted(listeners.items()))
    return ok(f"load balancer {name}: {listed(served)}")


async def _links(context: DiagnosticContext, port: Port) -> Mapping[str, Link]:
    return {
        "SQL": lambda: ok("it reserves a load balancer's address"),
        "NB": PortLinks(context, port).northbound,
        "binding": lambda: skipped("a load balancer port is bound to no host"),
        "balancer": partial(_balancer, context, port),
    }


async def _all_there(context: DiagnosticContext) -> Finding:
    if not (port_ids := await context.read(lambda ctx: ctx.tx.values(_VIP_PORTS))):
        return skipped("there is none")
    served = {id_ for each in await rows.balancers(context.north) for id_ in each.vip_port_ids}
    if dead := sorted(set(port_ids) - served):
        return warning("no_load_balancer", f"no Load_Balancer has VIP port {listed(dead, 3)}", SYNC)
    return ok(f"{len(port_ids)} address(es), each with its Load_Balancer")


DIAGNOSTICS = (Explainer(PORT, _links, rows.is_vip), NorthboundCheck("balancers", _all_there))
