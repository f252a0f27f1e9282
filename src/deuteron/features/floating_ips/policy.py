from deuteron.core.policy.defaults import (
    ANYONE,
    MANAGER,
    READER,
    PolicyRules,
    allow,
    by_project,
    formerly_by_owner,
)

RULES = PolicyRules(
    {
        **by_project("floatingip", tags=True),
        **allow("create_floatingip", MANAGER, fields="floating_ip_address"),
        **allow("get_floatingip_pool", READER),
    },
    former={**formerly_by_owner("floatingip"), "get_floatingip_pool": ANYONE},
)
