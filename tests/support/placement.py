"""Stands in for Placement, Nova's aggregates, Ironic's events, and the Keystone before them."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_SERVICES = ("placement", "compute", "baremetal")
_GENERATION = "resource_provider_generation"
_INVENTORY = {"reserved": 0, "min_unit": 1, "max_unit": 2147483647, "step_size": 1}


def _error(status, detail, code="placement.undefined_code"):
    return status, {"errors": [{"status": status, "detail": detail, "code": code}]}


class Peers(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.providers, self.consumers, self.aggregates, self.traits = {}, {}, {}, set()
        self.ironic_events, self.lock = [], threading.Lock()
        # While this is set, every request is answered with it.
        self.outage, self.refused = None, 0
        # So many of the next writes find that somebody else has written first.
        self.races = 0
        self.tokens, self.nova_events, self.malformed_servers = set(), [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        login = {"auth_url": f"{self.url}/v3", "user_id": "deuteron", "password": "secret"}
        self.section = {"auth_type": "v3password", **login}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def add_provider(self, name, id_=None, parent=None):
        id_ = id_ or str(uuid.uuid4())
        empty = {"traits": [], "aggregates": [], "inventories": {}, _GENERATION: 0}
        self.providers[id_] = {"uuid": id_, "name": name, "parent": parent, **empty}
        return id_

    def named(self, name):
        return next((each for each in list(self.providers.values()) if each["name"] == name), {})

    def allocate(self, consumer, allocations):
        self.consumers[consumer] = {"allocations": allocations, "consumer_generation": 1}

    def log_in(self):
        endpoints = [{"interface": "public", "url": self.url}]
        catalog = [{"type": type_, "endpoints": endpoints} for type_ in _SERVICES]
        self.tokens.add(token := uuid.uuid4().hex)
        about = {"methods": ["password"], "expires_at": "2999-01-01T00:00:00Z", "catalog": catalog}
        return token, {"token": about}

    def answer(self, method, steps, query, body):
        if self.outage:
            self.refused += 1
            return self.outage, {}
        match method, steps:
            case _, ["resource_providers", *rest]:
                return self._providers(method, rest, query, body)
            case _, ["os-aggregates", *rest]:
                return self._aggregates(method, rest, body)
            case "PUT", ["traits", name]:
                self.traits.add(name)
                return 201, None
            case "GET", ["allocations", consumer]:
                return 200, self.consumers.get(consumer, {"allocations": {}})
            case "PUT", ["allocations", consumer]:
                return self._allocate(consumer, body)
            case "POST", ["v1", "events"]:
                if any(value == "" for event in body["events"] for value in event.values()):
                    return 400, {"error_message": "Invalid input"}
                self.ironic_events += body["events"]
                return 204, None
            case "POST", ["os-server-external-events"]:
                if any(each["server_uuid"] in self.malformed_servers for each in body["events"]):
                    return 400, {"badRequest": {"code": 400, "message": "Invalid input"}}
                self.nova_events += body["events"]
                return 200, body
        return _error(404, "The resource could not be found.")

    def _providers(self, method, steps, query, body):
        provider = self.providers.get(steps[0]) if steps else None
        match method, steps:
            case "GET", []:
                return 200, {"resource_providers": list(filter(None, [self.named(query["name"])]))}
            case "POST", []:
                if (parent := body.get("parent_provider_uuid")) not in (None, *self.providers):
                    return _error(400, "parent provider UUID does not exist.")
                if self.named(body["name"]):
                    return _error(409, "Conflicting name", "placement.duplicate_name")
                return 200, self.providers[self.add_provider(body["name"], body["uuid"], parent)]
            case "GET", [_] if provider:
                return 200, provider
            case "DELETE", [id_] if provider:
                if any(each["parent"] == id_ for each in self.providers.values()):
                    return _error(409, "It has child resource providers.")
                if any(id_ in each["allocations"] for each in self.consumers.values()):
                    return _error(409, "Resource provider has allocations.")
                del self.providers[id_]
                return 204, None
            case "GET", [_, part] if provider:
                return 200, {part: provider[part], _GENERATION: provider[_GENERATION]}
            case "PUT", [_, part] if provider:
                return self._replace(provider, part, body)
        return _error(404, "No resource provider with that uuid found")

    def _replace(self, provider, part, body):
        if self._is_stale(provider, body, _GENERATION):
            return _error(409, "generation conflict", "placement.concurrent_update")
        value = body[part]
        if part == "traits" and not self.traits >= set(value):
            return _error(400, "No such trait")
        if part == "inventories":
            value = {name: {**_INVENTORY, **each} for name, each in value.items()}
            if any(
                each["reserved"] > each["total"] or each["total"] < 1 for each in value.values()
            ):
                return _error(400, "Invalid inventory")
        provider.update({part: value, _GENERATION: provider[_GENERATION] + 1})
        return 200, body

    def _allocate(self, consumer, body):
        if self._is_stale(self.consumers[consumer], body, "consumer_generation"):
            return _error(409, "consumer generation conflict", "placement.concurrent_update")
        for id_, held in body["allocations"].items():
            if not held["resources"] or min(held["resources"].values()) < 1:
                return _error(400, "JSON does not validate")
            stock = self.providers[id_]["inventories"]
            for name, amount in held["resources"].items():
                if name.startswith("NET_") and amount > stock.get(name, {"total": 0})["total"]:
                    return _error(409, "The requested amount would exceed the capacity.")
        self.consumers[consumer] = {**body, "consumer_generation": body["consumer_generation"] + 1}
        return 204, None

    def _is_stale(self, document, body, generation):
        if self.races:
            self.races -= 1
            document[generation] += 1
        return body[generation] != document[generation]

    def _aggregates(self, method, steps, body):
        aggregate = self.aggregates.get(steps[0]) if steps else None
        match method, body:
            case "GET", _:
                return 200, {"aggregates": list(self.aggregates.values())}
            case "POST", {"aggregate": {"name": name}}:
                new = {"id": (id_ := str(uuid.uuid4())), "uuid": id_, "name": name}
                self.aggregates[id_] = {**new, "hosts": []}
                # Nova leaves the hosts out of this reply.
                return 200, {"aggregate": new}
            case "POST", {"add_host": {"host": host}} if aggregate and self.named(host):
                aggregate["hosts"].append(host)
                return 200, {"aggregate": aggregate}
            case "POST", {"remove_host": {"host": host}} if aggregate:
                aggregate["hosts"].remove(host)
                return 200, {"aggregate": aggregate}
            case "DELETE", _ if aggregate:
                if aggregate["hosts"]:
                    return 400, {"badRequest": {"message": "Host aggregate is not empty."}}
                del self.aggregates[steps[0]]
                return 200, None
        return 404, {"itemNotFound": {"message": "Not found"}}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, text = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        with self.server.lock:
            token, status, reply = "", 401, {}
            if url.path == "/v3/auth/tokens":
                status, (token, reply) = 201, self.server.log_in()
            elif self.headers["X-Auth-Token"] in self.server.tokens:
                steps, query = url.path.split("/")[1:], dict(parse_qsl(url.query))
                body = text and json.loads(text)
                status, reply = self.server.answer(self.command, steps, query, body)
            data = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("X-Subject-Token", token)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
