from deuteron.core.resources.endpoint import Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.features.auto_allocation import service

_PATH = "auto-allocated-topology/{project_id}"
ENDPOINTS = (
    Endpoint("GET", _PATH, "get_auto_allocated_topology", service.get, writes=True),
    Endpoint("DELETE", _PATH, "delete_auto_allocated_topology", service.delete, status=204),
)


EXTENSIONS = (
    Extension(
        "auto-allocated-topology",
        "Auto Allocated Topology Services",
        "A project's first network, on demand",
    ),
)
