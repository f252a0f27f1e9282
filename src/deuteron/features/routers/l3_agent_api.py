"""The L3 agent scheduler API: an operator's own say in a router's list of chassis."""

from deuteron.core.errors import BadRequest, Conflict, NotFound
from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.agents import service as agent_service
from deuteron.features.ids import RouterId
from deuteron.features.routers import placement
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.tables import HIGHEST_PRIORITY, MOST_CHASSIS, ROUTER, RouterChassis

_PRIORITY = "ha_chassis_priority"


def _agents_of(ctx: Context, call: Call) -> list[Json]:
    rows = ctx.tx.select(RouterChassis.router_id, [call.args["id"]])
    known = agent_service.by_id(ctx)
    return [
        {**known[row.chassis], _PRIORITY: row.priority}
        for row in sorted(rows, key=lambda row: -row.priority)
        if row.chassis in known
    ]


def _routers_of(ctx: Context, call: Call) -> list[Json]:
    rows = ctx.tx.select(RouterChassis.chassis, [_chassis(ctx, call)])
    return [*reading.by_id(ctx, ROUTERS, [row.router_id for row in rows]).values()]


def _add(ctx: Context, call: Call) -> None:
    router = records.lock(ctx, ROUTER, call.body["router_id"])
    chassis, placements = _chassis(ctx, call), placement.to_change(ctx, [router])
    priorities = placements.priorities[router.id]
    if chassis in priorities:
        raise Conflict(
            "RouterHostedByL3Agent",
            f"The router {router.id} has been already hosted by the L3 Agent {chassis}.",
        )
    if chassis not in placements.candidates(router.id):
        raise _no_l3_agent(chassis)
    if (priority := call.body.get(_PRIORITY)) is None:
        priority = min(priorities.values(), default=MOST_CHASSIS + 1) - 1
    _prioritise(placements, router.id, chassis, priority)


def _update(ctx: Context, call: Call) -> None:
    placements, router_id, chassis = _hosting(ctx, call)
    if (priority := call.body.get(_PRIORITY)) is not None:
        _prioritise(placements, router_id, chassis, priority)


def _remove(ctx: Context, call: Call) -> None:
    placements, router_id, chassis = _hosting(ctx, call)
    kept = {c: p for c, p in placements.priorities[router_id].items() if c != chassis}
    placements.store(router_id, kept)


def _hosting(ctx: Context, call: Call) -> tuple[placement.Placements, RouterId, str]:
    router = records.lock(ctx, ROUTER, call.args["router_id"])
    chassis, placements = _chassis(ctx, call), placement.to_change(ctx, [router])
    if chassis not in placements.priorities[router.id]:
        raise Conflict(
            "RouterNotHostedByL3Agent",
            f"The router {router.id} is not hosted by the L3 Agent {chassis}.",
        )
    return placements, router.id, chassis


def _prioritise(
    placements: placement.Placements, router_id: RouterId, chassis: str, priority: int
) -> None:
    if not 0 <= priority <= HIGHEST_PRIORITY:
        raise BadRequest(
            "InvalidHAChassisPriority",
            f"HA Chassis priority must be between 0 and {HIGHEST_PRIORITY}",
        )
    if priority in placements.priorities[router_id].values():
        raise Conflict(
            "HAChassisPriorityAlreadyAssigned",
            f"HA Chassis priority {priority} is already assigned",
        )
    placements.store(router_id, {**placements.priorities[router_id], chassis: priority})


def _chassis(ctx: Context, call: Call) -> str:
    if (agent_id := call.args["agent_id"]) not in agent_service.by_id(ctx):
        raise _no_l3_agent(agent_id)
    return str(agent_id)


def _no_l3_agent(agent_id: str) -> NotFound:
    return NotFound("InvalidL3Agent", f"Agent {agent_id} is not a L3 Agent or has been disabled")


_MANY = "agents/{agent_id}/l3-routers"
_ONE = f"{_MANY}/{{router_id}}"
_WITH_PRIORITY = {_PRIORITY: v.optional(v.INTEGER)}

ENDPOINTS = (
    Endpoint(
        "GET", "routers/{id}/l3-agents", "get_l3-agents", _agents_of, about=ROUTERS, lists="agents"
    ),
    Endpoint("GET", _MANY, "get_l3-routers", _routers_of, lists="routers"),
    Endpoint(
        "POST",
        _MANY,
        "create_l3-router",
        _add,
        status=201,
        body=v.open_object_of({"router_id": v.UUID}, _WITH_PRIORITY),
    ),
    Endpoint("PUT", _ONE, "update_l3-router", _update, body=v.open_object_of({}, _WITH_PRIORITY)),
    Endpoint("DELETE", _ONE, "delete_l3-router", _remove, status=204),
)
