"""Which resources are explained together. Their features say which links each of them has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from deuteron.core.diagnostics import chain, lookup
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, Subject, subjects
from deuteron.core.errors import NotFound
from deuteron.core.findings import EXPLAINED_KINDS, Chain, Explanation, State
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.diagnostics import members
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.history import holders
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.tables import ROUTER
from deuteron.features.vpn.tables import SITE_CONNECTION

# A floating IP may forward to thousands of ports.
_MOST_CHAINS = 64

_KINDS: Mapping[str, Kind[Any, Any]] = {
    "port": PORT,
    "router": ROUTER,
    "floatingip": FLOATING_IP,
    "vpn": SITE_CONNECTION,
}


async def explain(
    context: DiagnosticContext, kind: str, name: str, project_id: str | None = None
) -> Explanation:
    """With a project, as much as its members may know."""
    found = await context.read_as(project_id, partial(_subjects, kind=kind, name=name))
    chains = []
    for of, row in [*{each.row.id: each for each in found}.values()][:_MOST_CHAINS]:
        explainers = context.settings.registry.all(Explainer)
        *_, explainer = (each for each in explainers if each.kind is of and each.applies(row))
        links = await chain.walk(context, await explainer.links(context, row))
        if project_id not in (None, getattr(row, "project_id", "")):
            faults = [members.of_another_project(e) for e in links if e.state is State.BROKEN]
            chains += [Chain(of.name, "", "", faults)] if faults else []
            continue
        if project_id is not None:
            links = [*map(members.of_a_link, links)]
        chains.append(Chain(of.name, row.id, getattr(row, of.named_by), links))
    causes = (link.cause for each in chains for link in each.links if link.state is State.BROKEN)
    return Explanation(next(causes, None), chains)


def _subjects(ctx: Context, kind: str, name: str) -> list[Subject]:
    if kind in _KINDS:
        return _with_dependencies(
            ctx, [Subject(_KINDS[kind], lookup.named(ctx, _KINDS[kind], name))]
        )
    if kind == "address":
        own = (each for each in holders.subjects(ctx, name) if lookup.is_callers(ctx, each.row))
        return _with_dependencies(ctx, own)
    if kind != "server":
        raise NotFound("HTTPNotFound", f"{kind} is none of {', '.join(EXPLAINED_KINDS)}.")
    found = subjects(ctx, PORT, Port.device_id, name)
    if not (ports := [port for port in found if lookup.is_callers(ctx, port.row)]):
        raise NotFound(
            "HTTPNotFound",
            f"No port belongs to a server with the id {name}. Nova takes the ports from a server "
            "that it fails to build, and nova-compute's log then says why.",
        )
    floating_ips = subjects(ctx, FLOATING_IP, FloatingIp.port_id, *(port.row.id for port in ports))
    return _with_dependencies(ctx, [*ports, *floating_ips])


def _with_dependencies(ctx: Context, given: Iterable[Subject]) -> list[Subject]:
    found = []
    for subject in given:
        places: dict[str, list[Subject]] = defaultdict(list)
        for dependency in ctx.registered(Dependency):
            if dependency.kind is subject.kind:
                places[dependency.place] += _with_dependencies(
                    ctx, dependency.find(ctx, subject.row)
                )
        found += places["instead"] or [*places["before"], subject, *places["after"]]
    return found
