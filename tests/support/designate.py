"""Stands in for the zones and record sets of Designate's API."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Designate(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.zones, self.is_away, self.refused = {}, False, 0
        self.url = f"http://127.0.0.1:{self.server_port}/v2"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def add_zone(self, name, project_id):
        zone = {"id": str(uuid.uuid4()), "name": name, "project_id": project_id, "sets": {}}
        return self.zones.setdefault(zone["id"], zone)

    def records(self):
        sets = [each for zone in list(self.zones.values()) for each in list(zone["sets"].values())]
        return {(each["name"], each["type"]): each["records"] for each in sets}

    def answer(self, method, steps, query, project_id, body):
        def matching(items):
            return [item for item in items if query.items() <= item.items()]

        if self.is_away:
            self.refused += 1
            return 503, {}
        own = {id_: zone for id_, zone in self.zones.items() if zone["project_id"] == project_id}
        match method, steps:
            case "GET", ["zones"]:
                return 200, {"zones": matching(own.values())}
            case _, ["zones", zone, *_] if own.get(zone, {}).get("is_failing"):
                return 500, {}
            case "POST", ["zones"]:
                return 202, self.add_zone(body["name"], project_id)
            case "GET", ["zones", zone, "recordsets"] if zone in own:
                return 200, {"recordsets": matching(own[zone]["sets"].values())}
            case "POST", ["zones", zone, "recordsets"] if zone in own:
                if (body["name"], body["type"]) in self.records():
                    return 409, {"type": "duplicate_recordset"}
                id_ = str(uuid.uuid4())
                return 202, own[zone]["sets"].setdefault(id_, {**body, "id": id_})
            case "DELETE", ["zones", zone, "recordsets", id_] if zone in own:
                return 202, own[zone]["sets"].pop(id_)
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, text = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, reply = self.server.answer(
            self.command,
            url.path.split("/")[2:],
            dict(parse_qsl(url.query)),
            self.headers.get("X-Auth-Sudo-Project-ID", "service"),
            text and json.loads(text),
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass
