"""The refusals that policies and groups have in common."""

from deuteron.core.errors import Conflict

CANNOT = "Operation cannot be performed"


def reserved_name(name: str, of: str) -> Conflict:
    return Conflict(
        "FirewallDefaultParameterExists", f"{CANNOT} since '{name}' is a reserved name for {of}."
    )


def default_is_fixed(id_: str) -> Conflict:
    """The original says "group" of a policy too."""
    return Conflict(
        "FirewallDefaultObjectUpdateRestricted",
        f"{CANNOT} on default object '{id_}' of type Firewall Group.",
    )
