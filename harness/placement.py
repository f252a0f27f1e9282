"""Stands in for Placement, Nova's aggregates, Ironic's events, and the Keystone before them."""

import uuid

from harness.stand_in import StandIn

_SERVICES = ("placement", "compute", "baremetal")
_GENERATION = "resource_provider_generation"
_INVENTORY = {"reserved": 0, "min_unit": 1, "max_unit": 2147483647, "step_size": 1}


def _error(status, detail, code="placement.undefined_code"):
    return status, {"errors": [{"status": status, "detail": detail, "code": code}]}


class Peers(StandIn):
    def __init__(self):
        super().__init__()
        self.providers, self.consumers, self.aggregates, self.traits = {}, {}, {}, set()
        self.ironic_events = []
        # While this is set, every request is answered with it.
        self.outage, self.refused = None, 0
        # So many of the next writes find that somebody else has written first.
        self.races = 0
        # Called once the next allocation is written. It may return another answer.
        self.after_allocating = None
        self.tokens, self.nova_events, self.malformed_servers = set(), [], set()
        login = {"auth_url": f"{self.url}/v3", "user_id": "deuteron", "password": "secret"}
        self.section = {"auth_type": "v3password", **login}

    def add_provider(self, name, id_=None, parent=None):
        id_ = id_ or str(uuid.uuid4())
        empty = {"traits": [], "aggregates": [], "inventories": {}, _GENERATION: 0}
        self.providers[id_] = {"uuid": id_, "name": name, "parent": parent, **empty}
        return id_

    def named(self, name):
        return next((each for each in list(self.providers.values()) if each["name"] == name), {})

    def allocate(self, consumer, allocations):
        self.consumers[consumer] = {"allocations": allocations, "consumer_generation": 1}

    def respond(self, request):
        method, steps, query, headers, body = request
        if steps == ["v3", "auth", "tokens"]:
            return self._log_in()
        if headers["X-Auth-Token"] not in self.tokens:
            return 401, {}
        return self._answer(method, steps, query, body)

    def _log_in(self):
        endpoints = [{"interface": "public", "url": self.url}]
        catalog = [{"type": type_, "endpoints": endpoints} for type_ in _SERVICES]
        self.tokens.add(token := uuid.uuid4().hex)
        about = {"methods": ["password"], "expires_at": "2999-01-01T00:00:00Z", "catalog": catalog}
        return 201, {"token": about}, [("X-Subject-Token", token)]

    def _answer(self, method, steps, query, body):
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
                if self.races:
                    self.races -= 1
                    self.add_provider(body["name"], body["uuid"], parent)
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
        then, self.after_allocating = self.after_allocating, None
        return (then and then()) or (204, None)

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
