from deuteron.core.policy.defaults import PolicyRules, allow

RULES = PolicyRules(allow("update_subnet:leak_routes"))
