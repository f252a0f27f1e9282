from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    MEMBER,
    READER,
    SERVICE,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)
from deuteron.features.networks.policy import NETWORK_MEMBER, NETWORK_READER

_READERS = (READER, NETWORK_READER, "rule:shared", "rule:external_network")
_WRITES = "create_subnet update_subnet delete_subnet"
_POOL_ACTIONS = "onboard_network_subnets add_prefixes remove_prefixes"

RULES = PolicyRules(
    {
        "external_network": "field:subnets:router:external=True",
        "shared_subnetpools": "field:subnetpools:shared=True",
        "shared_address_scopes": "field:address_scopes:shared=True",
        **allow("create_subnet", NETWORK_MEMBER),
        **allow("update_subnet delete_subnet", MEMBER, NETWORK_MEMBER),
        **allow(_WRITES, MEMBER, NETWORK_MEMBER, fields="tags"),
        **allow("get_subnet", *_READERS, SERVICE),
        **allow("get_subnet", *_READERS, fields="tags"),
        **by_project("subnetpool", "rule:shared_subnetpools", tags=True),
        **allow("create_subnetpool", fields="shared is_default"),
        **allow("update_subnetpool", fields="is_default"),
        **allow(_POOL_ACTIONS, MEMBER),
        **by_project("address_scope", "rule:shared_address_scopes"),
        **allow("create_address_scope update_address_scope", fields="shared"),
        **allow("get_network_ip_availability", SERVICE),
    },
    former={
        **each("rule:admin_or_network_owner", _WRITES),
        "get_subnet": f"{ADMIN_OR_OWNER} or rule:shared or rule:external_network",
        **formerly_by_owner("subnetpool", "rule:shared_subnetpools"),
        **formerly_by_owner("address_scope", "rule:shared_address_scopes"),
        **each(ADMIN_OR_OWNER, _POOL_ACTIONS),
    },
)
