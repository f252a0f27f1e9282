"""JSON in and out, within the limits."""

import asyncio
from typing import Any, TypeVar

import msgspec
from falcon.asgi import Request, Response

from deuteron.core.config.api import Api
from deuteron.core.errors import TooLarge, TooSlow, malformed
from deuteron.core.runner import Written

T = TypeVar("T")

MAX_NESTING = 32
# Set on a reply whose change is stored, but has yet to reach OVN.
PENDING_HEADER = "X-Deuteron-OVN-Pending"

encode = msgspec.json.Encoder().encode


async def read_json(req: Request, limits: Api) -> Any:
    """An empty body counts as an empty object."""
    # A request may be run again, after a remote policy check.
    if (raw := req.context.get("body")) is None:
        raw = req.context.body = await _read(req, limits)
    try:
        body = msgspec.json.decode(raw) if raw else {}
    except (msgspec.MsgspecError, ValueError, RecursionError):
        raise malformed("Body contains invalid data") from None
    if raw.count(b"{") + raw.count(b"[") > MAX_NESTING and _is_too_deep(body):
        raise malformed(f"The body is nested more than {MAX_NESTING} levels deep")
    return body


def send(resp: Response, body: Any, status: int = 200) -> None:
    resp.status = status
    resp.data = encode(body)


def result_of(resp: Response, written: Written[T]) -> T:
    if not written.is_in_ovn:
        resp.set_header(PENDING_HEADER, "true")
    return written.result


async def _read(req: Request, limits: Api) -> bytes:
    too_large = TooLarge(
        "HTTPRequestEntityTooLarge", f"The body exceeds {limits.max_body_size} bytes."
    )
    if (req.content_length or 0) > limits.max_body_size:
        raise too_large
    raw = bytearray()
    try:
        async with asyncio.timeout(limits.client_timeout):
            async for chunk in req.stream:
                if len(raw) + len(chunk) > limits.max_body_size:
                    raise too_large
                req.context.count_body_bytes(len(chunk))
                raw += chunk
    except TimeoutError:
        raise TooSlow("HTTPRequestTimeout", "The body did not arrive in time.") from None
    return bytes(raw)


def _is_too_deep(body: Any) -> bool:
    level = [body] if isinstance(body, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
