import sqlalchemy as sa

from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.endpoint import Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.logs import coverage, service
from deuteron.features.logs.options import LOG_PLUGIN
from deuteron.features.logs.tables import LOG

LOGS = Resource(
    LOG,
    "logs",
    "log/logs",
    (
        *standard(LOG),
        Field("name", v.NAME, ALWAYS, ""),
        Field(
            "resource_type",
            v.TEXT,
            ON_CREATE,
            REQUIRED,
            source=sa.literal(service.RESOURCE_TYPE, sa.String(64)),
        ),
        Field("resource_id", v.optional(v.UUID), ON_CREATE, None),
        Field("target_id", v.optional(v.UUID), ON_CREATE, None),
        Field("event", v.one_of("ACCEPT", "DROP", "ALL"), ON_CREATE, "ALL"),
        Field("enabled", v.BOOLEAN, ALWAYS, True),
    ),
    create=service.create,
    update=service.update,
    delete=lambda ctx, log: coverage.remove(ctx, [log]),
    lock_first=service.lock_first,
    plugin=LOG_PLUGIN,
)
ENDPOINTS = (
    Endpoint(
        "GET",
        "log/loggable-resources",
        "get_loggable_resource",
        lambda _ctx, _call: [{"type": service.RESOURCE_TYPE}],
        lists="loggable_resources",
        plugin=LOG_PLUGIN,
    ),
)

EXTENSIONS = (
    Extension("logging", "Logging API Extension", "Logs of security groups' packets", LOG_PLUGIN),
)
