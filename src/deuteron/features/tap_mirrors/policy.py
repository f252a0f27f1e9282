from deuteron.core.policy.defaults import PolicyRules, by_project

RULES = PolicyRules(
    by_project("tap_mirror"),
    without_effect=[
        f"{verb}_tap_{name}"
        for verb in ("create", "get", "update", "delete")
        for name in ("service", "flow")
    ],
)
