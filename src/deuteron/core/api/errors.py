"""Every failure leaves in Neutron's shape. Without `detail`, Nova loses the error's type."""

import logging
from http import HTTPStatus
from typing import Any

import falcon
from falcon.asgi import Request, Response

from deuteron.core.api import json_io
from deuteron.core.errors import ApiError, Overloaded, TooManyRequests, Unauthorized, Unsupported

log = logging.getLogger(__name__)

# A message may repeat a value of any size.
_LONGEST_MESSAGE = 2000
_MESSAGES = {
    404: "The resource could not be found.",
    405: "The server could not comply with the request since it is either malformed or "
    "otherwise incorrect.",
}


async def respond(
    req: Request, resp: Response | None, error: Exception, _params: dict[str, Any], **_: Any
) -> None:
    if isinstance(error, ApiError):
        status, type_, message = error.status, error.type, error.message
    elif isinstance(error, falcon.HTTPError):
        status = error.status_code
        type_ = "HTTP" + HTTPStatus(status).phrase.replace(" ", "")
        message = _MESSAGES.get(status) or error.description or HTTPStatus(status).phrase
    else:
        log.error("%s %s failed", req.method, req.path, exc_info=error)
        status, type_ = 500, "HTTPInternalServerError"
        message = "Request Failed: internal server error while processing your request."
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]}...{message[-_LONGEST_MESSAGE // 2 :]}"
    if resp is None:
        return
    if isinstance(error, Unauthorized):
        # Clients know this one in Keystone's shape.
        resp.set_header("WWW-Authenticate", error.challenge)
        json_io.send(resp, {"error": {"code": status, "title": type_, "message": message}}, status)
    elif isinstance(error, Unsupported):
        json_io.send(resp, {type_: error_body(type_, message)["NeutronError"]}, status)
    else:
        json_io.send(resp, error_body(type_, message), status)
    if isinstance(error, Overloaded | TooManyRequests):
        resp.set_header("Retry-After", "1")
    # The rest of its body may still be on the way.
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
        resp.set_header("Connection", "close")


def error_body(type_: str, message: str) -> dict[str, Any]:
    return {"NeutronError": {"type": type_, "message": message, "detail": ""}}
