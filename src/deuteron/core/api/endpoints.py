"""Serves the declared endpoints."""

from collections.abc import Sequence
from dataclasses import dataclass

from falcon.asgi import Request, Response

from deuteron.core.api import bodies, json_io, queries
from deuteron.core.api.crud import claim
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, DryRun, Endpoint
from deuteron.core.runner import TransactionRunner


@dataclass(frozen=True)
class Responder:
    runner: TransactionRunner
    endpoint: Endpoint

    async def respond(self, req: Request, resp: Response, **args: str) -> None:
        endpoint, authority, params = self.endpoint, req.context.authority, queries.parameters(req)
        # The client library of Nova spells "my own" so.
        if args.get("project_id", "None") == "None":
            args["project_id"] = authority.caller.project_id
        if (
            endpoint.lists
            and not args.keys() - {"project_id"}
            and not authority.allows(endpoint.rule, args)
        ):
            json_io.send(resp, {endpoint.lists: []})
            return
        if not endpoint.about:
            authority.require(endpoint.rule, args)
        body = None
        if endpoint.body:
            given = await json_io.read_json(req, self.runner.settings.api)
            body = bodies.parse("the body", endpoint.body, given)
        writes = endpoint.writes or (endpoint.method != "GET" and not endpoint.then)

        def work(ctx: Context) -> object:
            if (about := endpoint.about) and writes:
                claim(ctx, req, about, args["id"], endpoint.rule)
            elif about:
                records.get(ctx, about.kind, args["id"])
                authority.check_change(ctx, about, args["id"], endpoint.rule)
            reply = endpoint.run(ctx, Call(args, body, params, authority))
            return {endpoint.lists: _chosen(reply, params)} if endpoint.lists else reply

        if writes:
            try:
                result = json_io.result_of(resp, await self.runner.write(authority.caller, work))
            except DryRun as undone:
                result = undone.reply
        else:
            result = await self.runner.read(authority.caller, work)
        if endpoint.then:
            result = await endpoint.then(self.runner.hosts, result)
        if callable(result):
            result = await self.runner.read(authority.caller, result)
        if endpoint.status == 204:
            resp.status = 204
        else:
            json_io.send(resp, result, endpoint.status)


def _chosen(items: Sequence[Json], params: queries.Params) -> list[Json]:
    def matches(value: object, given: Sequence[str]) -> bool:
        return (
            str(value).lower() in map(str.lower, given)
            if isinstance(value, bool)
            else str(value) in given
        )

    kept = [i for i in items if all(matches(i[name], params[name]) for name in params if name in i)]
    fields = set(filter(None, params.get("fields", ())))
    return [{name: item[name] for name in item if name in fields or not fields} for item in kept]
