from ipaddress import ip_network
from typing import Any

from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import owned, unowned
from deuteron.features.metering import service
from deuteron.features.metering.tables import LABEL, RULE
from deuteron.features.traffic.options import METERING_PLUGIN


def _prefix(value: Any) -> str:
    """An address stands for itself alone."""
    is_address = isinstance(value, str) and "/" not in value
    return str(ip_network(v.ADDRESS.parse(value)) if is_address else v.PREFIX.parse(value))


_PREFIX = v.Type(_prefix, v.PREFIX.schema)

LABELS = Resource(
    LABEL,
    "metering_labels",
    "metering/metering-labels",
    (
        *owned(LABEL),
        Field("name", v.NAME, ON_CREATE, ""),
        Field("description", v.text(1024), ON_CREATE, ""),
        Field("shared", v.BOOLEAN, ON_CREATE, False),
    ),
    create=service.create_label,
    delete=service.delete_label,
    plugin=METERING_PLUGIN,
)

RULES = Resource(
    RULE,
    "metering_label_rules",
    "metering/metering-label-rules",
    (
        *unowned(),
        Field("metering_label_id", v.UUID, ON_CREATE, REQUIRED),
        Field("direction", v.one_of("ingress", "egress"), ON_CREATE, REQUIRED),
        Field("excluded", v.BOOLEAN, ON_CREATE, False),
        *(
            Field(f"{end}_ip_prefix", v.optional(_PREFIX), ON_CREATE, None)
            for end in ("remote", "source", "destination")
        ),
    ),
    create=service.create_rule,
    delete=service.delete_rule,
    plugin=METERING_PLUGIN,
)

EXTENSIONS = (
    Extension("metering", "Neutron Metering", "Labels for routers' traffic", METERING_PLUGIN),
    Extension(
        "metering_source_and_destination_fields",
        "Neutron Metering with source and destination filtering",
        "A label's rule can name both ends",
        METERING_PLUGIN,
    ),
)
