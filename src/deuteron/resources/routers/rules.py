from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from deuteron.model.errors import Conflict
from deuteron.resources import quotas, zones
from deuteron.resources.kinds import ROUTER
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.routers import attached, flavors, gateways
from deuteron.store.transaction import Record

_DEFAULT_ROUTE_FLAGS = ("enable_default_route_ecmp", "enable_default_route_bfd")


def create(ctx: Context, values: Json) -> Record:
    zones.check(ctx, values["availability_zone_hints"])
    if values.get("flavor_id"):
        flavors.check_for_router(ctx, values["flavor_id"])
    defaults = {name: getattr(ctx.settings.routing, name) for name in _DEFAULT_ROUTE_FLAGS}
    defaults |= {"enable_snat": True, "routes": []}
    router = records.add(ctx, ROUTER, defaults | _without_unset_flags(values))
    if values["external_gateway_info"]:
        gateways.set_first(ctx, router, values["external_gateway_info"])
    return router


def update(ctx: Context, router: Record, values: Json) -> None:
    values = _without_unset_flags(values)
    if "routes" in values:
        values["routes"] = _within_quota(ctx, router, values["routes"])
    changed = records.change(ctx, ROUTER, router, values)
    if "external_gateway_info" in values:
        gateways.set_first(ctx, changed, values["external_gateway_info"])
    elif "routes" in values:
        attached.check_routes(ctx, router, values["routes"])


def delete(ctx: Context, router: Record) -> None:
    if interfaces := attached.interfaces(ctx, router):
        ids = ", ".join(port.id for port in interfaces)
        raise Conflict("RouterInUse", f"Router {router.id} has ports still attached: {ids}")
    router = records.change(ctx, ROUTER, router, {"routes": [], "qos_policy_id": None})
    gateways.update(ctx, router, {"router": {}})
    records.remove(ctx, ROUTER, router)


def add_routes(ctx: Context, router: Record, body: Json) -> None:
    added = _without(body["router"]["routes"], router.routes)
    update(ctx, router, {"routes": router.routes + added})


def remove_routes(ctx: Context, router: Record, body: Json) -> None:
    kept = _without(router.routes, body["router"]["routes"])
    records.change(ctx, ROUTER, router, {"routes": kept})


def _without(routes: Sequence[Json], others: Sequence[Json]) -> list[Json]:
    """An adopted route is spelt as its owner gave it to Neutron."""

    def identity(route: Json) -> object:
        return ip_network(route["destination"], strict=False), ip_address(route["nexthop"])

    left_out = set(map(identity, others))
    return [route for route in routes if identity(route) not in left_out]


def _without_unset_flags(values: Json) -> Json:
    return {n: v for n, v in values.items() if v is not None or n not in _DEFAULT_ROUTE_FLAGS}


def _within_quota(ctx: Context, router: Record, routes: Sequence[Json]) -> list[Json]:
    if 0 <= quotas.limits(ctx, router.project_id)["router_route"] < len(routes):
        raise Conflict("OverQuota", "Quota exceeded for resources: ['router_route'].")
    return sorted(routes, key=lambda route: (route["destination"], route["nexthop"]))
