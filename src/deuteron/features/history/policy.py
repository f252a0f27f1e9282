from deuteron.core.policy.defaults import ANYONE, READER, PolicyRules, allow, each

_READS = "get_history get_address_holders"

RULES = PolicyRules(
    {**allow(_READS, READER), **allow(_READS, fields="all_projects")},
    former=each(ANYONE, _READS),
)
