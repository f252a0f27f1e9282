"""Stands in for Glance, with one image: the fake hypervisor never reads its data."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Glance(ThreadingHTTPServer):
    def __init__(self, stack):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.image_id = f"http://127.0.0.1:{self.server_port}", str(uuid.uuid4())
        image = {
            **{"id": self.image_id, "name": "empty", "status": "active", "visibility": "public"},
            **{"disk_format": "raw", "container_format": "bare", "size": 1, "tags": []},
            **{"min_ram": 0, "min_disk": 0},
        }
        link = {"rel": "self", "href": f"{self.url}/v2/"}
        self.documents = {
            "": {"versions": [{"id": "v2.9", "status": "CURRENT", "links": [link]}]},
            "/v2/images": {"images": [image]},
            f"/v2/images/{self.image_id}": image,
            "/v2/schemas/image": {
                "name": "image",
                "properties": {name: {} for name in image},
                "additionalProperties": {"type": "string"},
            },
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()
        stack.callback(self.server_close)
        stack.callback(self.shutdown)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        document = self.server.documents.get(self.path.partition("?")[0].rstrip("/"))
        self.send_response(200 if document else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document or {}).encode())

    def log_message(self, *_):
        pass
