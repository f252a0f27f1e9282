"""`Idempotency-Key`: a create that is sent again returns the first result, on any server.

The key is stored in the transaction of the create, so both exist or neither does. A refused create
leaves no key, and can be corrected and sent again.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from falcon.asgi import Request

from deuteron.core.db import pending
from deuteron.core.db.tables import IdempotencyKey
from deuteron.core.errors import TooLarge, Unprocessable, malformed
from deuteron.core.json import Json
from deuteron.core.keys import Key
from deuteron.core.resources import catalog
from deuteron.core.resources.context import Caller, Context
from deuteron.core.resources.declaration import AnyResource

HEADER = "Idempotency-Key"
REPLAYED_HEADER = "Idempotent-Replayed"

_KEY = re.compile(r"[ -~]{1,255}")
_LARGEST_REPLY = 4 * 1024 * 1024

_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Attempt(NamedTuple):
    # Digests. The key itself is stored nowhere, so a stored digest cannot test guessed secrets.
    id: str
    request: str


def attempt_of(req: Request, caller: Caller, body: Any) -> Attempt | None:
    if (key := req.get_header(HEADER)) is None:
        return None
    if not _KEY.fullmatch(key):
        raise malformed(f"{HEADER} must have 1 to 255 printable ASCII characters")
    return Attempt(_digest(caller.project_id, caller.user_id, key), _digest(key, req.path, body))


def first_reply(
    ctx: Context, attempt: Attempt, resource: AnyResource, given: Sequence[Json]
) -> Json | None:
    """None if this is the first attempt. Any other then waits for this transaction."""
    ctx.tx.lock_named(f"idempotency {attempt.id}")
    if (stored := ctx.tx.find(IdempotencyKey.id, attempt.id)) is None:
        return None
    if stored.created_at + ctx.settings.retention.idempotency_key_lifetime < ctx.tx.now:
        ctx.tx.delete(IdempotencyKey.id, [attempt.id])
        return None
    if stored.request != attempt.request:
        raise Unprocessable(
            "IdempotencyKeyReused", f"This {HEADER} has been used for a different request."
        )
    # The first attempt may have ended before its rows were in OVN.
    generations = pending.read(ctx.tx, map(Key.parse, stored.marked))
    ctx.tx.marked.update(key for key, each in generations.items() if each.is_pending)
    secrets = catalog.secret_names(ctx.settings.registry)
    for item, asked in zip(_items(stored.reply), given, strict=True):
        for name in secrets & item.keys() & asked.keys():
            item[name] = resource.fields[name].type.parse(asked[name])
    return stored.reply


def remember(ctx: Context, attempt: Attempt, reply: Json) -> None:
    """Without its secrets, which the same request will bring again."""
    if len(encoded := msgspec.json.encode(reply)) > _LARGEST_REPLY:
        raise TooLarge(
            "HTTPRequestEntityTooLarge",
            f"With an {HEADER}, the reply can have at most {_LARGEST_REPLY} bytes. "
            "Create fewer at a time.",
        )
    kept = msgspec.json.decode(encoded)
    for item in _items(kept):
        item.update(dict.fromkeys(catalog.secret_names(ctx.settings.registry) & item.keys()))
    marked = sorted(map(str, ctx.tx.marked))
    ctx.tx.insert(
        IdempotencyKey(
            id=attempt.id, request=attempt.request, created_at=ctx.tx.now, reply=kept, marked=marked
        )
    )


def _items(reply: Json) -> list[Json]:
    (inner,) = reply.values()
    return inner if isinstance(inner, list) else [inner]


def _digest(*parts: object) -> str:
    return hashlib.sha256(_sorted_json(parts)).hexdigest()
