from deuteron.core.policy.defaults import READER, PolicyRules, allow

RULES = PolicyRules({**allow("create_router:evpn_vni"), **allow("get_router:evpn_vni", READER)})
