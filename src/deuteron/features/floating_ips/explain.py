from collections.abc import Mapping
from functools import partial

from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, Subject, subjects
from deuteron.core.findings import Finding, broken, ok
from deuteron.core.resources.context import Context
from deuteron.features.floating_ips.tables import FLOATING_IP, FLOATING_IP_KEY, FloatingIp
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.tables import ROUTER, Router


def _stored(floating_ip: FloatingIp) -> Finding:
    at = chain.created_at(floating_ip)
    if floating_ip.port_id:
        return ok(f"leads to {floating_ip.fixed_ip_address}", at)
    advice = f"Run `openstack floating ip set --port PORT {floating_ip.id}`."
    return broken("not_associated", "it leads to no port", advice, at)


async def _links(context: DiagnosticContext, floating_ip: FloatingIp) -> Mapping[str, Link]:
    return {
        "SQL": partial(_stored, floating_ip),
        "NB": partial(chain.in_northbound, context, FLOATING_IP_KEY.key(floating_ip.id)),
    }


def _reserved_by(ctx: Context, port: Port) -> list[Subject]:
    return subjects(ctx, FLOATING_IP, FloatingIp.floating_port_id, port.id)


def _way_in(ctx: Context, floating_ip: FloatingIp) -> list[Subject]:
    return [
        *subjects(ctx, ROUTER, Router.id, floating_ip.router_id),
        *subjects(ctx, PORT, Port.id, floating_ip.port_id),
    ]


DIAGNOSTICS = (
    Explainer(FLOATING_IP, _links),
    Dependency(PORT, "instead", _reserved_by),
    Dependency(FLOATING_IP, "after", _way_in),
)
