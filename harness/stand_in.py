"""The HTTP side of a stand-in for another service's JSON API."""

import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    method: str
    # The parts of the path.
    steps: list[str]
    query: dict[str, str]
    headers: Message
    body: Any


class Response(NamedTuple):
    status: int
    # None: there is no body. Bytes are sent as they are.
    body: Any
    headers: tuple[tuple[str, str], ...] = ()


class StandIn(ThreadingHTTPServer):
    """Serves on loopback, one answer at a time, until its `with` block ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}", threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def respond(self, request):
        """The fields of a `Response`."""
        raise NotImplementedError


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url, text = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        steps, query = url.path.split("/")[1:], dict(parse_qsl(url.query))
        request = Request(self.command, steps, query, self.headers, text and json.loads(text))
        with self.server.lock:
            status, body, headers = Response(*self.server.respond(request))
            is_raw = isinstance(body, bytes)
            data = body if is_raw else b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        kind = "application/octet-stream" if is_raw else "application/json"
        for name, value in (("Content-Type", kind), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass
