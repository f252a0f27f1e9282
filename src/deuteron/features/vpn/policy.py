from deuteron.core.policy.defaults import MEMBER, PolicyRules, allow, formerly_by_owner

_RESOURCES = ("ikepolicy", "ipsecpolicy", "endpoint_group", "vpnservice", "ipsec_site_connection")
_VERBS = ("create", "get", "update", "delete")

RULES = PolicyRules(
    {
        # As in the original, readers see none of it: a connection shows its key.
        **allow(" ".join(f"{verb}_{name}" for name in _RESOURCES for verb in _VERBS), MEMBER),
        **allow("get_vpn-agents get_vpn-routers create_vpn-router delete_vpn-router"),
    },
    former={rule: check for name in _RESOURCES for rule, check in formerly_by_owner(name).items()},
)
