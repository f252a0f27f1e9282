"""A small client for a Networking API on loopback."""

import contextlib
import http.client
import json
import select
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

from deuteron.lab.processes import LabError

Json = dict[str, Any]


class Reply(NamedTuple):
    status: int
    body: Any
    headers: http.client.HTTPMessage


class Refused(LabError):
    def __init__(self, request: str, reply: Reply) -> None:
        error = reply.body.get("NeutronError", {}) if isinstance(reply.body, dict) else {}
        self.status, self.type = reply.status, error.get("type")
        self.message = error.get("message", reply.body)
        super().__init__(f"{request}: {self.status} {self.type}: {self.message}")


class ApiClient:
    """Keeps one connection, so each thread needs a client of its own."""

    def __init__(
        self, port: int, headers: Mapping[str, str] | None = None, timeout: float = 120
    ) -> None:
        self.headers = {"Content-Type": "application/json", **(headers or {})}
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)

    def request(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A relative path is under /v2.0. Bytes are sent as they are, anything else as JSON."""
        reply = self.request_bytes(method, path, body, headers)
        is_json = reply.body and "json" in reply.headers.get("Content-Type", "")
        return reply._replace(body=json.loads(reply.body) if is_json else reply.body.decode())

    def request_bytes(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        url = path if path.startswith("/") else f"/v2.0/{path}"
        self._drop_if_closed()
        try:
            # A server may refuse a body, and hang up, before it has all been sent.
            with contextlib.suppress(BrokenPipeError):
                self._connection.request(method, url, data, {**self.headers, **(headers or {})})
            response = self._connection.getresponse()
            return Reply(response.status, response.read(), response.headers)
        except (OSError, http.client.HTTPException):
            self.close()
            raise

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """What the reply holds, without its wrapper."""
        reply = self.request(method, path, body)
        if reply.status >= 300:
            raise Refused(f"{method} {path}", reply)
        return next(iter(reply.body.values())) if reply.body else None

    def get(self, path: str, query: Mapping[str, Any] | None = None, **more: Any) -> Any:
        params = urlencode({**(query or {}), **more}, doseq=True)
        return self.call("GET", f"{path}?{params}" if params else path)

    def create(self, path: str, values: Mapping[str, Any] | None = None, **more: Any) -> Any:
        return self.call("POST", path, {singular(path): {**(values or {}), **more}})

    def update(self, path: str, values: Mapping[str, Any] | None = None, **more: Any) -> Any:
        name = singular(path.rpartition("/")[0])
        return self.call("PUT", path, {name: {**(values or {}), **more}})

    def delete(self, path: str) -> None:
        self.call("DELETE", path)

    def close(self) -> None:
        self._connection.close()

    def _drop_if_closed(self) -> None:
        """An idle connection is readable only when the server has closed it."""
        if self._connection.sock is not None:
            watch = select.poll()
            watch.register(self._connection.sock, select.POLLIN)
            if watch.poll(0):
                self.close()


def singular(path: str) -> str:
    collection = path.rpartition("/")[2].replace("-", "_")
    return collection[:-3] + "y" if collection.endswith("ies") else collection[:-1]
