from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    ANYONE,
    MEMBER,
    READER,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)

_ACTIONS = "add_subports remove_subports"

RULES = PolicyRules(
    {**by_project("trunk", tags=True), **allow(_ACTIONS, MEMBER), **allow("get_subports", READER)},
    former={**formerly_by_owner("trunk"), **each(ADMIN_OR_OWNER, _ACTIONS), "get_subports": ANYONE},
)
