"""Show, update, delete and the actions, for any declared resource."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from falcon.asgi import Request, Response

from deuteron.core.api import bodies, json_io, queries
from deuteron.core.db.rows import IdentifiedRow
from deuteron.core.errors import Forbidden, NotFound, PreconditionFailed, bad_request
from deuteron.core.history import recording
from deuteron.core.json import Json
from deuteron.core.policy.authority import Authority
from deuteron.core.resources import deletion, notifications, reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Action, AnyResource, Write
from deuteron.core.resources.kind import Kind
from deuteron.core.runner import TransactionRunner


class Crud:
    def __init__(self, runner: TransactionRunner, resource: AnyResource) -> None:
        self._runner = runner
        self._resource = resource
        self._limits = runner.settings.api

    async def show(self, req: Request, resp: Response, id: str, child: str = "") -> None:
        resource, authority = self._resource, req.context.authority
        fields = queries.fields(resource, queries.parameters(req))
        visibility = authority.visibility(resource, is_screened=True)

        def work(ctx: Context) -> Json:
            own = self._own_id(ctx, id, child)
            found = authority.screen(
                ctx, resource, reading.by_id(ctx, resource, [own], fields, visibility)
            )
            if own not in found:
                raise resource.kind.not_found(own)
            return {resource.name: found[own]}

        json_io.send(resp, await self._runner.read(authority.caller, work))

    async def update(self, req: Request, resp: Response, id: str, child: str = "") -> None:
        resource, authority = self._resource, req.context.authority
        body = await json_io.read_json(req, self._limits)
        given = bodies.without_ignored(
            resource, bodies.unwrap(resource.name, body), Write.ON_UPDATE
        )
        values = bodies.for_update(resource, given)

        def work(ctx: Context) -> Json:
            assert resource.update
            if resource.lock_first:
                resource.lock_first(ctx, id, values)
            own = self._own_id(ctx, id, child, records.lock)
            row = claim(ctx, req, resource, own, resource.rule("update"), values)
            ctx.tx.start_routine((resource, "update", *values), vars(row))
            recording.watch(ctx, resource.kind, row, given)
            resource.update(ctx, row, values)
            done = {resource.name: replies(ctx, authority, resource, [own])[own]}
            for name in values.keys() & resource.echoed:
                done[resource.name][name] = done[resource.name][name] | (given[name] or {})
            if notifications.are_wanted(ctx):
                asked = {**body, "id": own}
                notifications.post_pair(ctx, own, f"{resource.name}.update", asked, done)
            return done

        json_io.send(
            resp, json_io.result_of(resp, await self._runner.write(authority.caller, work))
        )

    async def delete(self, req: Request, resp: Response, id: str, child: str = "") -> None:
        resource, cascades = self._resource, self._cascades(req)

        def work(ctx: Context) -> None:
            if resource.lock_first:
                resource.lock_first(ctx, id, None)
            own = self._own_id(ctx, id, child, records.lock)
            row = claim(ctx, req, resource, own, resource.rule("delete"))
            for cascade in cascades:
                cascade.run(ctx, row, partial(_authorize, ctx, req.context.authority))
            deletion.delete(ctx, resource, row)

        json_io.result_of(resp, await self._runner.write(req.context.authority.caller, work))
        resp.status = 204

    async def act(self, action: Action[Any], req: Request, resp: Response, id: str) -> None:
        resource, authority = self._resource, req.context.authority
        values = bodies.parse(action.name, action.body, await json_io.read_json(req, self._limits))

        def work(ctx: Context) -> Any:
            row = claim(ctx, req, resource, id, action.name)
            authority.check_action(ctx, resource, id, action.name, values)
            recording.watch(ctx, resource.kind, row)
            reply = action.run(ctx, row, values)
            if reply is None:
                return {resource.name: replies(ctx, authority, resource, [id])[id]}
            return reply

        json_io.send(
            resp, json_io.result_of(resp, await self._runner.write(authority.caller, work))
        )

    def _cascades(self, req: Request) -> list[deletion.Cascade[Any]]:
        """Those that the request asks for."""
        known = self._runner.settings.registry.all(deletion.Cascade)
        own = [each for each in known if each.kind is self._resource.kind]
        asked = queries.parameters(req).get("cascade") if own else None
        return own if asked and v.BOOLEAN.parse(asked[-1]) else []

    def _own_id(
        self, ctx: Context, id_: str, child: str, fetch: Callable[..., object] = records.get
    ) -> str:
        """A child is reached only through its own parent."""
        resource = self._resource
        if (parent := resource.under) is None:
            return id_
        fetch(ctx, parent.kind, id_)
        found = records.find(ctx, resource.kind, [child])
        if not found or getattr(found[0], f"{parent.kind.name}_id") != id_:
            raise resource.kind.not_found(child, id_)
        return child


def _authorize(
    ctx: Context, authority: Authority, kind: Kind[Any, Any], id_: str, rule: str
) -> None:
    try:
        authority.check_change(ctx, deletion.resource_of(ctx, kind), id_, rule)
    except NotFound:
        # A client would take a 404 to mean that what it wanted to delete is gone.
        raise Forbidden("PolicyNotAuthorized", f"rule:{rule} is disallowed by policy") from None


def replies(ctx: Context, authority: Authority, resource: AnyResource, ids: Sequence[str]) -> Json:
    """By id. Whoever has written a resource sees it, but only the fields that policy shows."""
    return reading.by_id(
        ctx.elevated(), resource, ids, visibility=authority.visibility(resource).on_any_row
    )


def claim(
    ctx: Context,
    req: Request,
    resource: AnyResource,
    id_: str,
    rule: str,
    values: Json | None = None,
) -> IdentifiedRow:
    """Locks the row, once policy and If-Match allow the change."""
    revision = _expected_revision(req)
    row: IdentifiedRow = records.lock(ctx, resource.kind, id_)
    req.context.authority.check_change(ctx, resource, id_, rule, values)
    actual = getattr(row, "revision_number", revision)
    if revision not in (None, actual):
        raise PreconditionFailed(
            "RevisionNumberConstraintFailed",
            f"Constrained to {revision}, but current revision is {actual}",
        )
    return row


def _expected_revision(req: Request) -> int | None:
    found = re.findall(r'revision_number=([^\s,"]*)', req.get_header("If-Match") or "")
    if len(found) > 1:
        raise bad_request("if-match", "Multiple revision_number etags are not supported.")
    if found and not re.fullmatch(r"-?[0-9]{1,18}", found[0]):
        raise bad_request(
            "if-match", "Revision number etag must be in the format of revision_number=<int>"
        )
    return int(found[0]) if found else None
