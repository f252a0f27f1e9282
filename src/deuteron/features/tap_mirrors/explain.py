from collections.abc import Mapping
from functools import partial

from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, subjects
from deuteron.core.findings import ok
from deuteron.features.ports.tables import PORT
from deuteron.features.tap_mirrors.tables import MIRROR_KEY, TAP_MIRROR, TapMirror


async def _links(context: DiagnosticContext, mirror: TapMirror) -> Mapping[str, Link]:
    keys = [*map(MIRROR_KEY.key, mirror.row_names().values())]
    if not keys:
        return {"SQL": lambda: ok("has no direction, so it copies nothing")}
    sink = mirror.remote_port_id or mirror.remote_ip
    summary = f"copies {' and '.join(mirror.directions)} to {sink} ({mirror.mirror_type})"
    return {"SQL": lambda: ok(summary), "NB": partial(chain.in_northbound, context, *keys)}


DIAGNOSTICS = (
    Explainer(TAP_MIRROR, _links),
    Dependency(
        PORT, "after", lambda ctx, port: subjects(ctx, TAP_MIRROR, TapMirror.port_id, port.id)
    ),
)
