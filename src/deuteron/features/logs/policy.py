from deuteron.core.policy.defaults import MANAGER, PolicyRules, allow

RULES = PolicyRules(
    allow("get_loggable_resource create_log get_log update_log delete_log", MANAGER)
)
