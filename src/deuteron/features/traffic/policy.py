from deuteron.core.policy.defaults import READER, PolicyRules, allow

RULES = PolicyRules(allow("get_traffic get_flows", READER))
