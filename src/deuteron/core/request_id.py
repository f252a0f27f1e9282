"""The request on whose behalf the current code runs, for log lines."""

from contextvars import ContextVar
from typing import NamedTuple


class Requester(NamedTuple):
    user_id: str | None
    project_id: str | None
    client: str | None


# Its own id, after the caller's if it sent one.
REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="")
REQUESTER: ContextVar[Requester | None] = ContextVar("requester", default=None)
