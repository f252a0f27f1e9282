from deuteron.core.errors import invalid_input
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import owned
from deuteron.features.rbac import grants
from deuteron.features.rbac.tables import EVERYONE, GRANT, Grant

OBJECT_TYPES = (
    "network",
    "security_group",
    "address_scope",
    "subnetpool",
    "address_group",
    "qos_policy",
)


def _object_type(name: str) -> str:
    if (normal := name.strip().lower()) not in OBJECT_TYPES:
        raise invalid_input(f"'{name}' is not a valid RBAC object type")
    return normal


def _target(project_id: str) -> str:
    try:
        return project_id if project_id == EVERYONE else str(v.UUID.parse(project_id))
    except v.Invalid:
        reason = f"'{project_id}' is not a valid target project ID; expected a UUID or '*'"
        raise v.Invalid(reason) from None


_TARGET = Grant.target_project

RBAC_POLICIES = Resource(
    GRANT,
    "rbac_policies",
    "rbac-policies",
    (
        *owned(GRANT),
        Field(
            "object_type",
            v.Type(v.refined(v.TEXT, _object_type).parse, v.one_of(*OBJECT_TYPES).schema),
            ON_CREATE,
            REQUIRED,
        ),
        Field("object_id", v.UUID, ON_CREATE, REQUIRED),
        Field("action", v.TEXT, ON_CREATE, REQUIRED),
        Field("target_tenant", v.refined(v.TEXT, _target), ALWAYS, REQUIRED, source=_TARGET),
    ),
    create=grants.create,
    update=grants.update,
    delete=grants.delete,
    lock_first=grants.lock_first,
)


EXTENSIONS = (
    Extension("rbac-policies", "RBAC Policies", "Networks can be shared with chosen projects"),
)
