"""Sends each request to any server, and to others until one gives an answer."""

import http.client
import time
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from deuteron.lab.client import ApiClient, Json, Reply, singular

# Longer than any overlap of faults. After it, whatever we wait for counts as lost.
PATIENCE = 60.0


class Violation(Exception):
    """Its arguments are the promise that was broken, and how."""


class Caller:
    def __init__(self, ports: Sequence[int], project: str, rng: Random) -> None:
        headers = {"X-Project-Id": project, "X-Roles": "admin,service"}
        self._clients = [ApiClient(port, headers) for port in ports]
        self._rng = rng
        self.project = project
        self.outcomes: Counter[str] = Counter()

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def get(self, path: str) -> Any:
        return _content(self._insist("GET", path, None, {200}))

    def list(self, collection: str, query: str = "") -> list[Json]:
        return self.get(f"{collection}?project_id={self.project}&{query}")

    def create(self, collection: str, values: Json) -> Json:
        """A create that has no answer may have happened. Its description tells."""

        def attempt() -> Json | None:
            reply = self._try("POST", collection, {singular(collection): values}, {201})
            if reply:
                return _content(reply)
            found = self.list(collection, f"description={values['description']}")
            self.outcomes["creates that happened without an answer"] += bool(found)
            return found[0] if found else None

        return _until(attempt, f"POST {collection}")

    def act(self, method: str, path: str, body: Json, has_happened: Callable[[], bool]) -> None:
        """For a request that would be refused the second time."""
        _until(lambda: self._try(method, path, body, {200, 201}) or has_happened(), path)

    def update(self, collection: str, id_: str, values: Json) -> None:
        self._insist("PUT", f"{collection}/{id_}", {singular(collection): values}, {200})

    def delete(self, collection: str, id_: str) -> None:
        if not self._try("DELETE", f"{collection}/{id_}", None, {204}):
            self._insist("DELETE", f"{collection}/{id_}", None, {204, 404})

    def _insist(self, method: str, path: str, body: Any, expected: set[int]) -> Reply:
        return _until(lambda: self._try(method, path, body, expected), f"{method} {path}")

    def _try(self, method: str, path: str, body: Any, expected: set[int]) -> Reply | None:
        try:
            reply = self._rng.choice(self._clients).request(method, path, body)
        except (OSError, http.client.HTTPException):
            self.outcomes["requests without an answer"] += 1
            return None
        if reply.status == 503:
            self.outcomes["requests answered with 503"] += 1
            return None
        if reply.status not in expected:
            promise = "lost write" if reply.status == 404 else "wrong answer"
            raise Violation(promise, f"{method} {path}: {reply.status} {reply.body}")
        self.outcomes["writes that did not wait for OVN"] += (
            "X-Deuteron-OVN-Pending" in reply.headers
        )
        return reply


def _content(reply: Reply) -> Any:
    return next(iter(reply.body.values()))


def _until(attempt: Callable[[], Any], request: str) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise Violation("wrong answer", f"no server answers {request}")
        time.sleep(0.1)
    return result
