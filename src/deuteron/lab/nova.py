"""Stands in for Nova's external events API and its metadata API, with Nova's own checks."""

import hmac
import json
import secrets
import socket
import ssl
import threading
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from deuteron.core import names
from deuteron.lab.network_data import Interface, network_data
from deuteron.lab.processes import wait_for

_EVENT_NAMES = (
    "network-changed",
    "network-vif-plugged",
    "network-vif-unplugged",
    "network-vif-deleted",
)
_EVENTS_PATH = "/v2.1/os-server-external-events"
_DATED_VERSION = "2018-08-27"
_LONGEST_STALL = 60


@dataclass
class Server:
    id: str
    name: str
    project_id: str
    host: str | None = None
    password: str = ""
    # As when its cell is down: any batch with an event for it fails.
    is_broken: bool = False
    user_data: bytes | None = None
    interfaces: list[Interface] = field(default_factory=list)
    # Requests for its metadata wait while this is clear.
    is_responsive: threading.Event = field(default_factory=threading.Event)
    # Those that reached it, with the newest last.
    requests: deque["Request"] = field(default_factory=lambda: deque(maxlen=100))

    def __post_init__(self) -> None:
        self.is_responsive.set()


class Request(NamedTuple):
    target: str
    headers: dict[str, str]
    # Tells one connection from another.
    client_port: int


class Event(NamedTuple):
    name: str
    server_id: str
    port_id: str
    received_at: float


class Nova:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.token = secrets.token_hex(16)
        self.metadata_secret = secrets.token_hex(16)
        self.servers: dict[str, Server] = {}
        # Those that were accepted.
        self.events: list[Event] = []
        # While this is set, every request is answered with it.
        self.outage: int | None = None
        self.requests_refused = 0
        listener = socket.socket()
        listener.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v2.1"
        self.serve_on(listener)

    def serve_on(self, bound: socket.socket, tls: ssl.SSLContext | None = None) -> None:
        server = _HttpServer(("", 0), _Handler, bind_and_activate=False)
        server.socket.close()
        bound.listen(socket.SOMAXCONN)
        if tls:
            bound = tls.wrap_socket(bound, server_side=True, do_handshake_on_connect=False)
        server.socket, server.nova = bound, self
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._stack.callback(server.server_close)
        self._stack.callback(server.shutdown)

    def heard(self, port_id: str) -> list[str]:
        return [event.name for event in self.events if event.port_id == port_id]

    def wait_for_event(self, name: str, port_id: str, since: float = 0.0) -> Event:
        def arrived() -> Event | None:
            matching = (e for e in self.events[::-1] if (e.name, e.port_id) == (name, port_id))
            return next((event for event in matching if event.received_at >= since), None)

        return wait_for(f"{name} of port {port_id}", arrived)

    def answer(self, method: str, path: str, headers: Message, body: bytes) -> tuple[int, Any]:
        if self.outage:
            self.requests_refused += 1
            return self.outage, "Unavailable"
        if (method, path) == ("POST", _EVENTS_PATH):
            return (
                self._events(body) if headers["X-Auth-Token"] == self.token else (401, "No token")
            )
        return self._metadata(method, path, headers, body)

    def _events(self, body: bytes) -> tuple[int, Any]:
        try:
            ((key, events),) = json.loads(body).items()
        except (ValueError, AttributeError):
            return _bad_request("Malformed request body")
        if key != "events" or not (
            isinstance(events, list) and events and all(map(_valid, events))
        ):
            return _bad_request("Invalid input for field/attribute events")
        if any(s.is_broken for event in events if (s := self.servers.get(event["server_uuid"]))):
            return 500, "Unexpected API Error"
        results = []
        for event in events:
            server = self.servers.get(event["server_uuid"])
            code = 404 if server is None else 422 if server.host is None else 200
            if server and code == 200:
                accepted = Event(event["name"], server.id, event.get("tag", ""), time.monotonic())
                self.events.append(accepted)
            status = event.get("status", "completed") if code == 200 else "failed"
            results.append({**event, "status": status, "code": code})
        return 200 if all(r["code"] == 200 for r in results) else 207, {"events": results}

    def _metadata(self, method: str, path: str, headers: Message, body: bytes) -> tuple[int, Any]:
        server_id, signature = headers["X-Instance-ID"], headers["X-Instance-ID-Signature"]
        if "X-Metadata-Provider" in headers:
            return 400, "Looking up by provider is not available"
        if not (server_id and signature and headers["X-Tenant-ID"]):
            return 400, "An identity header is missing from the request."
        expected = hmac.digest(self.metadata_secret.encode(), server_id.encode(), "sha256").hex()
        if not hmac.compare_digest(expected.encode(), signature.encode()):
            return 403, "Invalid proxy request signature."
        server = self.servers.get(server_id)
        if server is None or server.project_id != headers["X-Tenant-ID"]:
            return 404, "Not found"
        server.is_responsive.wait(_LONGEST_STALL)
        path = path.replace(f"/openstack/{_DATED_VERSION}/", "/openstack/latest/")
        if (method, path) == ("POST", "/openstack/latest/password"):
            server.password = body.decode(errors="replace")
            return 200, ""
        documents = {
            "/openstack": f"{_DATED_VERSION}\nlatest",
            "/openstack/latest/user_data": server.user_data,
            "/latest/meta-data/": "hostname\nlocal-ipv4",
            "/openstack/latest/meta_data.json": {
                "uuid": server.id,
                "name": server.name,
                "hostname": server.name,
                "project_id": server.project_id,
            },
            "/openstack/latest/network_data.json": network_data(server.interfaces),
            "/openstack/latest/password": server.password,
            "/latest/meta-data/hostname": server.name,
            "/latest/meta-data/local-ipv4": headers["X-Forwarded-For"],
        }
        document = documents.get(path)
        return (404, "Not found") if document is None else (200, document)


def _bad_request(message: str) -> tuple[int, Any]:
    return 400, {"badRequest": {"code": 400, "message": message}}


def _valid(event: Any) -> bool:
    return (
        isinstance(event, dict)
        and event.keys() <= {"name", "server_uuid", "tag", "status"}
        and event.get("name") in _EVENT_NAMES
        and names.is_uuid(str(event.get("server_uuid")).lower())
        and event.get("status", "completed") in ("completed", "failed", "in-progress")
        and isinstance(tag := event.get("tag", ""), str)
        and len(tag) <= 255
    )


class _HttpServer(ThreadingHTTPServer):
    nova: Nova

    def handle_error(self, *_: Any) -> None:
        """A client that was killed is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _HttpServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if instance := self.server.nova.servers.get(self.headers.get("X-Instance-ID", "")):
            instance.requests.append(Request(self.path, dict(self.headers), self.client_address[1]))
        status, answer = self.server.nova.answer(self.command, path, self.headers, body)
        is_text = isinstance(answer, str | bytes)
        text = answer if is_text else json.dumps(answer)
        data = text if isinstance(text, bytes) else text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = _respond

    def log_message(self, *_: Any) -> None:
        pass
