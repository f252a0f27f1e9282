from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    MEMBER,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)

_RESOURCES = {
    "firewall_group": "firewall_groups",
    "firewall_policy": "firewall_policies",
    "firewall_rule": "firewall_rules",
}
_ACTIONS = "insert_rule remove_rule"


def _defaults(name: str, plural: str) -> dict[str, str]:
    return {
        f"shared_{plural}": f"field:{plural}:shared=True",
        **by_project(name, f"rule:shared_{plural}", tags=True),
        **allow(f"create_{name} update_{name}", fields="shared"),
    }


RULES = PolicyRules(
    {
        **{
            rule: check for names in _RESOURCES.items() for rule, check in _defaults(*names).items()
        },
        **allow(_ACTIONS, MEMBER),
    },
    former={
        **{
            rule: check
            for name, plural in _RESOURCES.items()
            for rule, check in formerly_by_owner(name, f"rule:shared_{plural}").items()
        },
        **each(ADMIN_OR_OWNER, _ACTIONS),
    },
    without_effect=[f"delete_{name}:shared" for name in _RESOURCES],
)
