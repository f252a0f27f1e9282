"""Refusals. Clients choose their exception class by `type`, so the types are Neutron's."""

from typing import ClassVar


class ApiError(Exception):
    status: ClassVar[int]

    def __init__(self, type_: str, message: str) -> None:
        super().__init__(message)
        self.type = type_
        self.message = message


class BadRequest(ApiError):
    status = 400


class Unauthorized(ApiError):
    status = 401

    def __init__(self, challenge: str) -> None:
        super().__init__("Unauthorized", "The request you have made requires authentication.")
        self.challenge = challenge


class Forbidden(ApiError):
    status = 403


class NotFound(ApiError):
    status = 404


class TooSlow(ApiError):
    status = 408


class Conflict(ApiError):
    status = 409


class PreconditionFailed(ApiError):
    status = 412


class TooLarge(ApiError):
    status = 413


class Unprocessable(ApiError):
    status = 422


class Unsupported(ApiError):
    status = 501


class Unavailable(ApiError):
    status = 503


class Overloaded(Unavailable):
    """Like `TooManyRequests`, it tells the client when to try again."""

    def __init__(self, message: str) -> None:
        super().__init__("ServiceUnavailable", message)


class TooManyRequests(ApiError):
    status = 429

    def __init__(self, message: str) -> None:
        super().__init__("HTTPTooManyRequests", message)


def malformed(message: str) -> BadRequest:
    """The request does not have the shape that the resource declares."""
    return BadRequest("HTTPBadRequest", message)


def invalid_input(reason: str) -> BadRequest:
    """The request is well-formed, but its values do not fit together."""
    return BadRequest("InvalidInput", f"Invalid input for operation: {reason}.")


def bad_request(subject: str, reason: str) -> BadRequest:
    return BadRequest("BadRequest", f"Bad {subject} request: {reason}.")


class CannotStart(Exception):
    """A command cannot go on. The message tells the operator why, and what to do."""
