from deuteron.core.policy.defaults import PolicyRules, allow

RULES = PolicyRules(
    {
        **allow("get_agent update_agent delete_agent"),
        **allow("get_dhcp-agents get_dhcp-networks create_dhcp-network delete_dhcp-network"),
    },
    without_effect=["create_agent"],
)
