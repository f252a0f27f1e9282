from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    ANYONE,
    MANAGER,
    MEMBER,
    READER,
    SERVICE,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)

_RULE_WRITES = "create_security_group_rule delete_security_group_rule"
_STATEFULNESS = "security_groups_default_statefulness"

RULES = PolicyRules(
    {
        "sg_owner": "project_id:%(security_group:project_id)s",
        "admin_or_sg_owner": "rule:context_is_admin or rule:sg_owner",
        "admin_owner_or_sg_owner": "rule:owner or rule:admin_or_sg_owner",
        "shared_security_group": "field:security_groups:shared=True",
        "shared_address_groups": "field:address_groups:shared=True",
        "rule_default_sg": "field:security_group_rules:belongs_to_default_sg=True",
        **by_project("security_group", "rule:shared_security_group", tags=True),
        **allow("create_default_security_group", SERVICE, READER),
        **allow("get_security_group_rule", "(role:reader and rule:sg_owner)"),
        **allow(_RULE_WRITES, "(role:member and rule:sg_owner)"),
        **allow("create_default_security_group_rule delete_default_security_group_rule"),
        "get_default_security_group_rule": "role:reader",
        **by_project("address_group", "rule:shared_address_groups"),
        **allow("add_addresses remove_addresses", MEMBER),
        **allow(f"create_{_STATEFULNESS} update_{_STATEFULNESS} delete_{_STATEFULNESS}", MANAGER),
        **allow(f"get_{_STATEFULNESS}", READER),
    },
    former={
        **each(ANYONE, "get_security_group get_default_security_group_rule"),
        **each(ADMIN_OR_OWNER, "create_security_group update_security_group delete_security_group"),
        **each(ADMIN_OR_OWNER, f"{_RULE_WRITES} add_addresses remove_addresses"),
        "get_security_group_rule": "rule:admin_owner_or_sg_owner",
        **formerly_by_owner("address_group", "rule:shared_address_groups"),
    },
)
