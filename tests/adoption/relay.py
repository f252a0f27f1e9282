"""Passes requests on to a server, and edits the answers into those of some other Neutron."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from deuteron.lab.client import ApiClient


@contextlib.contextmanager
def edited(port, edit):
    """`edit` gets a path under /v2.0 and its body. It may return another body, or a status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.closing(ApiClient(port)) as client:
                status, body, _ = client.request("GET", self.path)
            match edit(urlsplit(self.path).path.removeprefix("/v2.0/"), body):
                case int(other):
                    status = other
                case dict(other):
                    status, body = 200, other
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
