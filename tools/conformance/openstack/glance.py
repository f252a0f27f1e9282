"""Stands in for Glance, with one image: the fake hypervisor never reads its data."""

import uuid

from tests.support.stand_in import StandIn


class Glance(StandIn):
    def __init__(self):
        super().__init__()
        self.image_id = str(uuid.uuid4())
        image = {
            **{"id": self.image_id, "name": "empty", "status": "active", "visibility": "public"},
            **{"disk_format": "raw", "container_format": "bare", "size": 1, "tags": []},
            **{"min_ram": 0, "min_disk": 0},
        }
        link = {"rel": "self", "href": f"{self.url}/v2/"}
        self.documents = {
            "": {"versions": [{"id": "v2.9", "status": "CURRENT", "links": [link]}]},
            "v2/images": {"images": [image]},
            f"v2/images/{self.image_id}": image,
            "v2/schemas/image": {
                "name": "image",
                "properties": {name: {} for name in image},
                "additionalProperties": {"type": "string"},
            },
        }

    def respond(self, request):
        document = self.documents.get("/".join(request.steps).rstrip("/"))
        return (200, document) if document else (404, {})
