"""Creates, changes and deletes routers, and their routes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from deuteron.core.errors import Conflict
from deuteron.core.json import Json
from deuteron.core.net.addresses import bounds
from deuteron.core.resources import lifecycle, quotas, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.networks import zones
from deuteron.features.routers import checks, flavors, gateways, router_ports
from deuteron.features.routers.options import RouterOptions
from deuteron.features.routers.requests import Route, RouterRequest
from deuteron.features.routers.tables import ROUTER, Router

_DEFAULT_ROUTE_FLAGS = ("enable_default_route_ecmp", "enable_default_route_bfd")


def create(ctx: Context, request: RouterRequest) -> Router:
    defaults = ctx.options(RouterOptions)
    router = Router(
        enable_default_route_ecmp=defaults.enable_default_route_ecmp,
        enable_default_route_bfd=defaults.enable_default_route_bfd,
    ).updated_from(_without_unset_flags(request))
    zones.check(ctx, router.availability_zone_hints)
    if router.flavor_id:
        flavors.check_for_router(ctx, router.flavor_id)
    router = records.add(
        ctx, ROUTER, lifecycle.prepare(ctx, ROUTER, RowChange(None, router, request))
    )
    lifecycle.after_write(ctx, ROUTER, RowChange(None, router, request))
    if info := request["external_gateway_info"]:
        gateways.set_first(ctx, router, info)
    return router


def update(ctx: Context, router: Router, request: RouterRequest) -> None:
    wanted = router.updated_from(_without_unset_flags(request))
    if "routes" in request:
        wanted = replace(wanted, routes=_within_quota(ctx, router, wanted.routes))
    wanted = lifecycle.prepare(ctx, ROUTER, RowChange(router, wanted, request))
    changed = records.change(ctx, ROUTER, router, wanted)
    lifecycle.after_write(ctx, ROUTER, RowChange(router, changed, request))
    if "external_gateway_info" in request:
        gateways.set_first(ctx, changed, request["external_gateway_info"])
    elif "routes" in request:
        checks.check_routes(ctx, router, changed.routes)


def delete(ctx: Context, router: Router) -> None:
    if ports := router_ports.interfaces(ctx, router):
        ids = ", ".join(port.id for port in ports)
        raise Conflict("RouterInUse", f"Router {router.id} has ports still attached: {ids}")
    lifecycle.before_delete(ctx, ROUTER, router)
    router = records.change(ctx, ROUTER, router, replace(router, routes=[], qos_policy_id=None))
    gateways.update(ctx, router, {"router": {}})
    records.remove(ctx, ROUTER, router)


def add_routes(ctx: Context, router: Router, body: Json) -> None:
    added = _without(body["router"]["routes"], router.routes)
    update(ctx, router, {"routes": router.routes + added})


def remove_routes(ctx: Context, router: Router, body: Json) -> None:
    kept = _without(router.routes, body["router"]["routes"])
    wanted = lifecycle.prepare(ctx, ROUTER, RowChange(router, replace(router, routes=kept)))
    records.change(ctx, ROUTER, router, wanted)


def _without(routes: Sequence[Route], others: Sequence[Route]) -> list[Route]:
    """An adopted route is spelt as its owner gave it to Neutron."""

    def identity(route: Route) -> object:
        return bounds(route["destination"]), bounds(route["nexthop"])

    left_out = set(map(identity, others))
    return [route for route in routes if identity(route) not in left_out]


def _without_unset_flags(request: Mapping[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in request.items()
        if value is not None or name not in _DEFAULT_ROUTE_FLAGS
    }


def _within_quota(ctx: Context, router: Router, routes: Sequence[Route]) -> list[Route]:
    has_grown = len(routes) > len(router.routes)
    if has_grown and 0 <= quotas.limits(ctx, router.project_id)["router_route"] < len(routes):
        raise Conflict("OverQuota", "Quota exceeded for resources: ['router_route'].")
    return sorted(routes, key=lambda route: (route["destination"], route["nexthop"]))
