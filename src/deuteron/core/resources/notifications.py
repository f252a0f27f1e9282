"""Notifications for the message bus. Each commits with the change that it tells of."""

import uuid
from collections.abc import Container
from typing import Any

import msgspec

from deuteron.core import outbox
from deuteron.core.json import Json
from deuteron.core.request_id import REQUEST_ID
from deuteron.core.resources.catalog import secret_names
from deuteron.core.resources.context import Context

RECIPIENT = "notifications"


def are_wanted(ctx: Context) -> bool:
    return ctx.settings.integrations.notifies


def post(ctx: Context, subject: str, event_type: str, payload: Json) -> None:
    caller = ctx.caller
    # For the log, the caller's own id comes before ours.
    callers_id, _, request_id = REQUEST_ID.get().rpartition(" ")
    context = {
        "request_id": request_id or f"req-{uuid.uuid4()}",
        "global_request_id": callers_id or None,
        **dict.fromkeys(("project_id", "project", "tenant_id", "tenant"), caller.project_id),
        **dict.fromkeys(("user_id", "user"), caller.user_id),
        "project_name": caller.project_name,
        "user_name": caller.user_name,
        "is_admin": caller.is_admin,
    }
    plain = _masked(
        msgspec.json.decode(msgspec.json.encode(payload)), secret_names(ctx.settings.registry)
    )
    # Fixed now, so that a consumer can tell a second delivery from a second change.
    stamps = {"id": str(uuid.uuid4()), "at": ctx.tx.now}
    body = {"type": event_type, "context": context, "payload": plain, **stamps}
    outbox.post(ctx.tx, RECIPIENT, subject, body)


def _masked(value: Any, secrets: Container[str]) -> Any:
    if isinstance(value, dict):
        return {k: "***" if k in secrets else _masked(each, secrets) for k, each in value.items()}
    return [_masked(each, secrets) for each in value] if isinstance(value, list) else value


def post_pair(ctx: Context, subject: str, stem: str, asked: Json, done: Json) -> None:
    post(ctx, subject, f"{stem}.start", asked)
    post(ctx, subject, f"{stem}.end", done)
