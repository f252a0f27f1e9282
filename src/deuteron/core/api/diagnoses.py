"""The answers of `deuteron explain`, `trace` and `doctor`. An OVN worker makes them."""

from collections.abc import Awaitable, Callable

from falcon.asgi import Request, Response

from deuteron.core.api import bodies, json_io
from deuteron.core.config.api import Api
from deuteron.core.errors import TooManyRequests, invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import values as v

# Gets a job for `cluster.jobs`.
Diagnose = Callable[[Json], Awaitable[object]]

TRACE_BODY = v.object_of(
    {
        "trace": v.object_of(
            {"source": v.TEXT, "target": v.TEXT},
            {
                "protocol": v.one_of("icmp", "tcp", "udp"),
                "port": v.between(1, 65535),
                "live": v.BOOLEAN,
            },
        )
    }
)


class Diagnoses:
    def __init__(self, diagnose: Diagnose, settings: Api) -> None:
        self._diagnose, self._settings = diagnose, settings
        self._busy_projects: set[str] = set()

    async def explain(self, req: Request, resp: Response, kind: str, name: str) -> None:
        project_id = _limited_to(req, "get_explanation", "get_own_explanation")
        job = "explain" if project_id is None else "explain own"
        found = await self._ask(project_id, job=job, kind=kind, name=name)
        json_io.send(resp, {"explanation": found})

    async def trace(self, req: Request, resp: Response) -> None:
        project_id = _limited_to(req, "create_trace", "create_own_trace")
        given = bodies.parse("the body", TRACE_BODY, await json_io.read_json(req, self._settings))
        asked = {"protocol": "icmp", "port": 0, "live": False} | given["trace"]
        if asked["live"]:
            req.context.authority.require("create_trace", {})
        if (asked["protocol"] == "icmp") == bool(asked["port"]):
            raise invalid_input("tcp and udp need a port, and icmp has none")
        json_io.send(resp, {"trace": await self._ask(project_id, job="trace", **asked)})

    async def checks(self, req: Request, resp: Response) -> None:
        req.context.authority.require("get_checks", {})
        json_io.send(resp, {"checks": await self._ask(None, job="doctor")})

    async def ovn_rows(self, req: Request, resp: Response, kind: str, name: str) -> None:
        req.context.authority.require("get_ovn_rows", {})
        json_io.send(resp, await self._ask(None, job="ovn rows", kind=kind, name=name))

    async def _ask(self, project_id: str | None, **job: object) -> object:
        if project_id is None:
            return await self._diagnose({**job, "project_id": None})
        if project_id in self._busy_projects:
            raise TooManyRequests("A project runs one diagnosis at a time.")
        self._busy_projects.add(project_id)
        try:
            return await self._diagnose({**job, "project_id": project_id})
        finally:
            self._busy_projects.remove(project_id)


def _limited_to(req: Request, rule_for_all: str, rule_for_own: str) -> str | None:
    """The caller's project, unless the caller may know everything."""
    authority = req.context.authority
    if authority.allows(rule_for_all, {}):
        return None
    project_id: str = authority.caller.project_id
    authority.require(rule_for_own, {"project_id": project_id})
    return project_id
