"""Calls to Placement, and to Nova's aggregates."""

from collections.abc import Callable, Collection
from typing import Any

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.core.json import Json

_ATTEMPTS = 10
_LOST_A_RACE = "placement.concurrent_update"
# These may be about the one request. Anything else is about the service.
_REFUSALS = (400, 404, 409, 500)


class Away(Exception):
    """The service does not answer, or does not let us in."""


class Refused(Exception):
    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Client:
    def __init__(self, name: str, api: Adapter, version: str) -> None:
        self._name = name
        self._api = api
        self._headers = {"OpenStack-API-Version": version, "Accept": "application/json"}

    def call(
        self, method: str, path: str, body: Any = None, *, unless: Collection[int] = ()
    ) -> Any:
        """None for a reply without a body, and for the statuses in `unless`."""
        try:
            reply = self._api.request(
                path, method, json=body, headers=dict(self._headers), raise_exc=False
            )
            if reply.status_code in unless:
                return None
            if not (reply.ok or reply.status_code in _REFUSALS):
                raise Away(f"{self._name} answers {reply.status_code}")
            document = reply.json() if reply.content else None
        except (ClientException, ValueError) as error:
            raise Away(f"{self._name} does not answer: {error}") from None
        if method == "GET" and not isinstance(document, dict):
            raise Away(f"{self._name} answers {reply.status_code} without a document")
        if reply.ok:
            return document
        errors = document.get("errors") if isinstance(document, dict) else None
        first = errors[0] if errors else {"detail": reply.text}
        # The rest of a body names the request, and so differs every time.
        detail = " ".join(str(first.get("detail")).split())[:300]
        raise Refused(f"{self._name} says: {detail}", reply.status_code, first.get("code", ""))

    def swap(self, path: str, edit: Callable[[Json], Json | None]) -> None:
        """Writes back what `edit` makes of a document, unless its generation has moved on."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            if (edited := edit(self.call("GET", path))) is None:
                return
            try:
                self.call("PUT", path, edited)
                return
            except Refused as error:
                if error.code != _LOST_A_RACE or not attempts_left:
                    raise


def placement(api: Adapter) -> Client:
    return Client("Placement", api, "placement 1.37")


def nova(api: Adapter) -> Client:
    return Client("Nova", api, "compute 2.41")
