"""Stands in for Glance: images can be listed, shown and downloaded."""

import uuid

from harness.stand_in import StandIn

_DEFAULTS = {
    **{"status": "active", "visibility": "public", "tags": [], "min_ram": 0, "min_disk": 0},
    **{"disk_format": "raw", "container_format": "bare"},
}


class Glance(StandIn):
    def __init__(self):
        super().__init__()
        link = {"rel": "self", "href": f"{self.url}/v2/"}
        self._files = {}
        self._documents = {
            "": {"versions": [{"id": "v2.9", "status": "CURRENT", "links": [link]}]},
            "v2/images": {"images": []},
            "v2/schemas/image": {
                "name": "image",
                "properties": {name: {} for name in ("id", "name", "size", *_DEFAULTS)},
                "additionalProperties": {"type": "string"},
            },
        }
        # The fake hypervisor never reads an image's data.
        self.image_id = self.add("empty")

    def add(self, name, file=None, **properties):
        id_, size = str(uuid.uuid4()), file.stat().st_size if file else 1
        image = {"id": id_, "name": name, "size": size, **_DEFAULTS, **properties}
        self._documents["v2/images"]["images"].append(image)
        self._documents[f"v2/images/{id_}"] = image
        self._files[f"v2/images/{id_}/file"] = file
        return id_

    def respond(self, request):
        path = "/".join(request.steps).rstrip("/")
        if file := self._files.get(path):
            return 200, file.read_bytes()
        return (200, self._documents[path]) if path in self._documents else (404, {})
