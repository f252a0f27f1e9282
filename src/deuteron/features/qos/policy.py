from deuteron.core.policy.defaults import ANYONE, MANAGER, READER, PolicyRules, allow, each
from deuteron.features.qos import rule_types

_WRITES = "create_policy update_policy delete_policy"
_FORMERLY_PUBLIC = ("bandwidth_limit", "dscp_marking", "minimum_bandwidth")


def _of_rule(name: str) -> dict[str, str]:
    writers = "(role:manager and rule:ext_parent_owner)"
    return {
        **allow(f"get_policy_{name} get_alias_{name}", "(role:reader and rule:ext_parent_owner)"),
        **allow(f"create_policy_{name} update_policy_{name} delete_policy_{name}", writers),
        **allow(f"update_alias_{name} delete_alias_{name}", writers),
    }


RULES = PolicyRules(
    {
        "shared_qos_policy": "field:policies:shared=True",
        **allow(_WRITES, MANAGER),
        **allow(_WRITES, MANAGER, fields="tags"),
        **allow("get_policy get_policy:tags", READER, "rule:shared_qos_policy"),
        **{
            name: check
            for type_ in rule_types.FIELDS
            for name, check in _of_rule(f"{type_}_rule").items()
        },
        "get_rule_type": "role:reader",
        **allow("get_port", fields="resource_request"),
    },
    former={
        **each(ANYONE, "get_policy get_rule_type"),
        **{
            f"get_{way}_{type_}_rule": ANYONE
            for way in ("policy", "alias")
            for type_ in _FORMERLY_PUBLIC
        },
    },
)
