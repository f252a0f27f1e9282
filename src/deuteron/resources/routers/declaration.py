from collections.abc import Mapping
from typing import Any

from deuteron.resources.kinds import ROUTER
from deuteron.resources.machinery import reading
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, Action, Field, Resource, constant
from deuteron.resources.machinery.standard import standard
from deuteron.resources.ports.declaration import FIXED_IPS, PORTS
from deuteron.resources.routers import interfaces, rules
from deuteron.store import tables as t

_GATEWAY = v.object_of(
    {"network_id": v.UUID}, {"enable_snat": v.BOOLEAN, "external_fixed_ips": FIXED_IPS}
)
_INTERFACE = v.object_of({}, {"subnet_id": v.UUID, "port_id": v.UUID})


def _gateway(value: Any) -> Any:
    return None if value == {} else _GATEWAY.parse(value)


def _fill_gateway(ctx: Context, items: Mapping[str, Json]) -> None:
    routers = ctx.tx.select(t.routers.c.id, items)
    port_ids = filter(None, (router.gw_port_id for router in routers))
    ports = reading.by_id(ctx.elevated(), PORTS, port_ids, frozenset({"network_id", "fixed_ips"}))
    for router in routers:
        port = ports.get(router.gw_port_id)
        items[router.id]["external_gateway_info"] = port and {
            "network_id": port["network_id"],
            "external_fixed_ips": port["fixed_ips"],
            "enable_snat": router.enable_snat,
        }


ROUTERS = Resource(
    ROUTER,
    "routers",
    "routers",
    (
        *standard(ROUTER),
        Field("name", v.NAME, ALWAYS, ""),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field(
            "external_gateway_info",
            v.optional(v.Type(_gateway, _GATEWAY.schema)),
            ALWAYS,
            None,
            fill=_fill_gateway,
        ),
        constant("status", v.TEXT, "ACTIVE"),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
    actions=(
        Action("add_router_interface", _INTERFACE, interfaces.add),
        Action("remove_router_interface", _INTERFACE, interfaces.remove),
    ),
)
