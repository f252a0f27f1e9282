"""Stands in for the zones and record sets of Designate's API."""

import uuid

from harness.stand_in import StandIn


class Designate(StandIn):
    def __init__(self):
        super().__init__()
        self.zones, self.is_away, self.refused = {}, False, 0
        self.url += "/v2"

    def add_zone(self, name, project_id):
        zone = {"id": str(uuid.uuid4()), "name": name, "project_id": project_id, "sets": {}}
        return self.zones.setdefault(zone["id"], zone)

    def records(self):
        sets = [each for zone in list(self.zones.values()) for each in list(zone["sets"].values())]
        return {(each["name"], each["type"]): each["records"] for each in sets}

    def respond(self, request):
        method, steps, query, headers, body = request
        project_id = headers.get("X-Auth-Sudo-Project-ID", "service")

        def matching(items):
            return [item for item in items if query.items() <= item.items()]

        if self.is_away:
            self.refused += 1
            return 503, {}
        own = {id_: zone for id_, zone in self.zones.items() if zone["project_id"] == project_id}
        match method, steps[1:]:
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
