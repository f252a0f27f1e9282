from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from deuteron.core.errors import invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, DryRun, Endpoint
from deuteron.features.overview import boots, hosts, port_health, search, status, topology
from deuteron.features.routers import drain

_MOST_AROUND = 64
_DRAIN = v.object_of({}, {"dry_run": v.BOOLEAN, "partial": v.BOOLEAN})
_UNDRAIN = v.object_of({}, {"dry_run": v.BOOLEAN})


def _parameters(call: Call, *known: str) -> Mapping[str, str]:
    for name, values in call.query.items():
        if name not in known:
            raise invalid_input(f"the parameter '{name}' is unknown")
        if name == "around" and len(values) > _MOST_AROUND:
            raise invalid_input(f"around takes at most {_MOST_AROUND} values")
        if name != "around" and len(values) > 1:
            raise invalid_input(f"{name} takes one value")
        if not all(0 < len(value) <= v.MAX_TEXT_LENGTH for value in values):
            raise invalid_input(f"{name} must have 1 to {v.MAX_TEXT_LENGTH} characters")
    return {name: values[0] for name, values in call.query.items()}


def _by_project(path: str, rule: str, run: Callable[[Context, Call], Json]) -> Endpoint:
    """`run` sees all projects, and hosts, exactly if the second rule lets the caller."""

    def limited(ctx: Context, call: Call) -> Json:
        sees_all = call.rights.allows(f"{rule}:all_projects", call.args)
        return run(replace(ctx, caller=replace(ctx.caller, sees_all=sees_all)), call)

    return Endpoint("GET", path, rule, limited)


def _plain(answer: Callable[[Context], Json], ctx: Context, call: Call) -> Json:
    _parameters(call)
    return answer(ctx)


def _topology(ctx: Context, call: Call) -> Json:
    given = _parameters(call, *topology.Scope._fields)
    scope = topology.Scope(
        given.get("project_id"),
        given.get("host"),
        given.get("network_id"),
        call.query.get("around", ()),
        given.get("group_by"),
    )
    if scope.group_by not in (None, "project", "host"):
        raise invalid_input("group_by must be project or host")
    if scope.group_by and len(given) > 1:
        raise invalid_input("group_by covers the whole cloud, and takes no other parameter")
    if scope.host or scope.group_by or scope.project_id not in (None, ctx.caller.project_id):
        call.rights.require("get_topology:all_projects", call.args)
    return {"topology": topology.of(ctx, scope)}


def _search(ctx: Context, call: Call) -> Json:
    if not (text := _parameters(call, "q").get("q", "").strip()):
        raise invalid_input("q must give a name, an id, an address or a MAC")
    return {"results": search.find(ctx, text)}


def _routers_on(ctx: Context, call: Call) -> Json:
    return _plain(partial(hosts.routers_on, host=call.args["host"]), ctx, call)


def _set_drained(is_drained: bool, ctx: Context, call: Call) -> Json:
    is_dry_run = call.body.get("dry_run", False)
    # A dry run reports the routers that would make the real one fail.
    is_partial = is_dry_run or call.body.get("partial", False)
    done = drain.set_drained(ctx, call.args["host"], is_drained, is_partial=is_partial)
    reply = {"drain": {"dry_run": is_dry_run, **hosts.outcome(ctx, done)}}
    if is_dry_run:
        raise DryRun(reply)
    return reply


ENDPOINTS = (
    Endpoint("GET", "status", "get_status", partial(_plain, status.shown)),
    _by_project("faulty-ports", "get_faulty_ports", partial(_plain, port_health.listed)),
    _by_project("boots", "get_boots", partial(_plain, boots.listed)),
    _by_project("topology", "get_topology", _topology),
    _by_project("search", "get_search_results", _search),
    Endpoint("GET", "hosts", "get_hosts", partial(_plain, hosts.listed)),
    Endpoint("GET", "hosts/{host}/routers", "get_hosts", _routers_on),
    Endpoint("PUT", "hosts/{host}/drain", "drain_host", partial(_set_drained, True), body=_DRAIN),
    Endpoint(
        "PUT", "hosts/{host}/undrain", "undrain_host", partial(_set_drained, False), body=_UNDRAIN
    ),
)
