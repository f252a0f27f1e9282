from collections.abc import Mapping
from functools import partial

from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, Subject, subjects
from deuteron.core.findings import ok
from deuteron.core.resources.context import Context
from deuteron.features.floating_ips.tables import FLOATING_IP, FLOATING_IP_KEY, FloatingIp
from deuteron.features.port_forwarding.tables import FORWARDING_KEY, PortForwarding
from deuteron.features.ports.tables import PORT, Port


def _of(ctx: Context, floating_ip: FloatingIp) -> list[PortForwarding]:
    return ctx.tx.select(PortForwarding.floatingip_id, [floating_ip.id])


async def _links(context: DiagnosticContext, floating_ip: FloatingIp) -> Mapping[str, Link]:
    forwardings = await context.read(partial(_of, floating_ip=floating_ip))
    # The first of a range stands for all.
    keys = [FORWARDING_KEY.key(each.balancer_ids()[0]) for each in forwardings]
    return {
        "SQL": lambda: ok(f"has {len(keys)} port forwarding(s)", chain.created_at(floating_ip)),
        "NB": partial(chain.in_northbound, context, *keys or [FLOATING_IP_KEY.key(floating_ip.id)]),
    }


def _targets(ctx: Context, floating_ip: FloatingIp) -> list[Subject]:
    return subjects(ctx, PORT, Port.id, *{each.internal_port_id for each in _of(ctx, floating_ip)})


DIAGNOSTICS = (
    Explainer(FLOATING_IP, _links, lambda floating_ip: floating_ip.is_routed_without_port),
    Dependency(FLOATING_IP, "after", _targets),
)
