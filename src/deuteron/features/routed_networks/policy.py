from deuteron.core.policy.defaults import PolicyRules, allow

_VERBS = ("create", "get", "update", "delete")

RULES = PolicyRules(
    allow("create_segment get_segment update_segment delete_segment get_subnet:segment_id"),
    without_effect=[f"{verb}_segments_tags" for verb in _VERBS],
)
