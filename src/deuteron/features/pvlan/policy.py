from deuteron.core.policy.defaults import READER, PolicyRules, allow

RULES = PolicyRules(allow("get_network:pvlan get_port:pvlan_type get_port:pvlan_community", READER))
