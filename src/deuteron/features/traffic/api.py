from collections.abc import Callable
from functools import partial

from deuteron.core.hosts import Hosts
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.agents.monitors import NoAnswer
from deuteron.features.floating_ips.api import FLOATING_IPS
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.api import ROUTERS
from deuteron.features.traffic import flows, totals


def _traffic(resource: AnyResource, ctx: Context, call: Call) -> Json:
    return {"traffic": totals.shown(ctx, resource.kind, call.args["id"])}


def _port(ctx: Context, call: Call) -> Port:
    totals.require_counting(ctx)
    return records.get(ctx, PORT, call.args["id"])


async def _flows(hosts: Hosts, port: Port) -> Callable[[Context], Json]:
    try:
        seen = await flows.fetch(hosts, port)
    except NoAnswer:
        # Members must not learn the host's name.
        raise NoAnswer("The agent on the port's host has not answered.") from None
    return lambda ctx: {"flows": flows.named(ctx, port, seen)}


ENDPOINTS = (
    *(
        Endpoint(
            "GET", f"{each.path}/{{id}}/traffic", "get_traffic", partial(_traffic, each), about=each
        )
        for each in (PORTS, FLOATING_IPS, ROUTERS)
    ),
    Endpoint("GET", "ports/{id}/flows", "get_flows", _port, about=PORTS, then=_flows),
)
