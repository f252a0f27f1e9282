from deuteron.core.policy.defaults import ADMIN, PolicyRules, by_project, each, formerly_by_owner

RULES = PolicyRules(
    {
        **by_project("rbac_policy"),
        "restrict_wildcard": f"{ADMIN} or not field:rbac_policy:target_tenant=*",
        **each("rule:restrict_wildcard", "create_rbac_policy update_rbac_policy", "target_tenant"),
    },
    former=formerly_by_owner("rbac_policy"),
    without_effect=each("", "create_rbac_policy update_rbac_policy", "target_project"),
)
