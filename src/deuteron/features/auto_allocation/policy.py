from deuteron.core.policy.defaults import ADMIN_OR_OWNER, MEMBER, READER, PolicyRules, allow, each

RULES = PolicyRules(
    {
        **allow("get_auto_allocated_topology", READER),
        **allow("delete_auto_allocated_topology", MEMBER),
    },
    former=each(ADMIN_OR_OWNER, "get_auto_allocated_topology delete_auto_allocated_topology"),
)
