from deuteron.core.policy.defaults import PolicyRules, allow, each

_WRITES = " ".join(f"{verb}_floatingip_port_forwarding" for verb in ("create", "update", "delete"))
_READ = "get_floatingip_port_forwarding"

RULES = PolicyRules(
    {
        **allow(_WRITES, "(role:member and rule:ext_parent_owner)"),
        **allow(_READ, "(role:reader and rule:ext_parent_owner)"),
    },
    former=each("rule:admin_or_ext_parent_owner", f"{_WRITES} {_READ}"),
)
