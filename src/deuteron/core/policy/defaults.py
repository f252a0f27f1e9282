"""Helps to write default rules, and has those that belong to no feature.

The rules' names and meanings are Neutron's.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache

from deuteron.core.registry import Registry

ADMIN = "rule:admin_only"
SERVICE = "rule:service_api"
ADVSVC = "rule:context_is_advsvc"
MANAGER = "(role:manager and project_id:%(project_id)s)"
MEMBER = "(role:member and project_id:%(project_id)s)"
READER = "(role:reader and project_id:%(project_id)s)"
# For former defaults, which know no role but admin.
ANYONE = "@"
ADMIN_OR_OWNER = "rule:admin_or_owner"


@dataclass(frozen=True)
class PolicyRules:
    defaults: Mapping[str, str]
    # With `enforce_new_defaults = false`, whoever these let in is let in as well.
    former: Mapping[str, str] = field(default_factory=dict)
    # Names of Neutron's that guard nothing there either. A file may have them without a warning.
    without_effect: Collection[str] = ()


def each(check: str, actions: str, fields: str = "") -> dict[str, str]:
    """With `fields`, the rules are those of the actions' attributes."""
    suffixes = [f":{name}" for name in fields.split()] or [""]
    return {action + suffix: check for action in actions.split() for suffix in suffixes}


def allow(actions: str, *also: str, fields: str = "") -> dict[str, str]:
    """Admins, and `also` these."""
    return each(" or ".join([ADMIN, *also]), actions, fields)


def by_project(name: str, *also_read: str, tags: bool = False) -> dict[str, str]:
    """A project's members write it, and its readers read it."""
    rules: dict[str, str] = {}
    for fields in ("", "tags") if tags else ("",):
        rules |= allow(f"create_{name} update_{name} delete_{name}", MEMBER, fields=fields)
        rules |= allow(f"get_{name}", READER, *also_read, fields=fields)
    return rules


def formerly_by_owner(name: str, *also_read: str) -> dict[str, str]:
    """Anyone creates it. Its project reads and changes it."""
    return {
        f"create_{name}": ANYONE,
        f"get_{name}": " or ".join([ADMIN_OR_OWNER, *also_read]),
        **each(ADMIN_OR_OWNER, f"update_{name} delete_{name}"),
    }


_OF_THE_CORE = PolicyRules(
    {
        "context_is_admin": "role:admin",
        "context_is_advsvc": "role:advsvc",
        "context_with_global_access": "!",
        "context_can_set_project_id": "!",
        "service_api": "role:service",
        "admin_only": "rule:context_is_admin",
        "regular_user": "",
        "default": "rule:admin_or_owner",
        "owner": "project_id:%(project_id)s",
        "ext_parent_owner": "project_id:%(ext_parent:project_id)s",
        "admin_or_ext_parent_owner": "rule:context_is_admin or rule:ext_parent_owner",
        "admin_or_owner": "rule:context_is_admin or rule:owner",
        **allow("get_explanation create_trace get_checks get_ovn_rows"),
        **allow("get_own_explanation create_own_trace", READER),
        **allow("get_quota", MANAGER),
        **allow("get_project_resources delete_project_resources"),
        **allow("update_quota delete_quota"),
    }
)


@cache
def all_rules(registry: Registry) -> PolicyRules:
    parts = (_OF_THE_CORE, *registry.all(PolicyRules))
    return PolicyRules(
        {name: check for part in parts for name, check in part.defaults.items()},
        {name: check for part in parts for name, check in part.former.items()},
        {name for part in parts for name in part.without_effect},
    )


@cache
def former_names(registry: Registry) -> dict[str, str]:
    """The rule for each name that Neutron still honours, such as `update_networks_tags`."""
    stems = (
        name.removesuffix(":tags")
        for name in all_rules(registry).defaults
        if name.endswith(":tags")
    )
    return {f"{re.sub('y$', 'ie', stem)}s_tags": f"{stem}:tags" for stem in stems}
