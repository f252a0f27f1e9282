"""Gives admins the answer of `deuteron explain`."""

import msgspec
from falcon.asgi import Request, Response

from deuteron.core.api import json_io
from deuteron.core.findings import Explain

RULE = "get_explanation"


async def show(explain: Explain, req: Request, resp: Response, kind: str, name: str) -> None:
    req.context.authority.require(RULE, {})
    json_io.send(resp, {"explanation": msgspec.to_builtins(await explain(kind, name))})
