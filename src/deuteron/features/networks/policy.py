from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    ADVSVC,
    ANYONE,
    MEMBER,
    READER,
    SERVICE,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)

NETWORK_MEMBER = "(role:member and rule:network_owner)"
NETWORK_READER = "(role:reader and rule:network_owner)"

_PROVIDER = "segments provider:network_type provider:physical_network provider:segmentation_id"
_WRITES = "create_network update_network"
_RANGES = " ".join(
    f"{verb}_network_segment_range" for verb in ("create", "get", "update", "delete")
)

RULES = PolicyRules(
    {
        "network_owner": "project_id:%(network:project_id)s",
        "admin_or_network_owner": "rule:context_is_admin or rule:network_owner",
        "admin_owner_or_network_owner": "rule:owner or rule:admin_or_network_owner",
        "shared": "field:networks:shared=True",
        "external": "field:networks:router:external=True",
        **by_project("network", "rule:shared", "rule:external", ADVSVC, tags=True),
        **allow("get_network", READER, SERVICE, "rule:shared", "rule:external", ADVSVC),
        **allow(f"{_WRITES} get_network", fields=_PROVIDER),
        **allow(_WRITES, fields="shared router:external is_default"),
        **allow(_WRITES, MEMBER, fields="port_security_enabled"),
        **allow(_RANGES),
        **allow(_RANGES, fields="tags"),
        "get_availability_zone": "role:reader",
    },
    former={
        **formerly_by_owner("network", "rule:shared", "rule:external", ADVSVC),
        **each(ANYONE, "create_network:port_security_enabled get_availability_zone"),
        "update_network:port_security_enabled": ADMIN_OR_OWNER,
    },
)
