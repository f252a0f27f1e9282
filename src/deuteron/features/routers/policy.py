from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    ANYONE,
    MEMBER,
    PolicyRules,
    allow,
    by_project,
    each,
    formerly_by_owner,
)

_WRITES = "create_router update_router"
_GATEWAY = "external_gateway_info external_gateway_info:network_id"
_ACTIONS = "add_router_interface remove_router_interface add_extraroutes remove_extraroutes"

RULES = PolicyRules(
    {
        **by_project("router", tags=True),
        **allow(_WRITES, MEMBER, fields=_GATEWAY),
        **allow(
            _WRITES,
            fields="external_gateway_info:enable_snat external_gateway_info:external_fixed_ips",
        ),
        **allow(_WRITES, fields="ha enable_default_route_bfd enable_default_route_ecmp"),
        **allow("get_router", fields="ha"),
        **allow(_ACTIONS, MEMBER),
        **allow("add_external_gateways update_external_gateways remove_external_gateways", MEMBER),
        **allow(
            "add_external_gateways update_external_gateways",
            fields="external_gateways:enable_snat external_gateways:external_fixed_ips",
        ),
        **allow("create_flavor update_flavor delete_flavor"),
        **allow("create_service_profile update_service_profile delete_service_profile"),
        **allow("get_service_profile create_flavor_service_profile delete_flavor_service_profile"),
        **each("role:reader", "get_flavor get_service_provider"),
        **allow("get_l3-agents get_l3-routers create_l3-router update_l3-router delete_l3-router"),
    },
    former={
        **formerly_by_owner("router"),
        **each(ADMIN_OR_OWNER, _WRITES, _GATEWAY),
        **each(ADMIN_OR_OWNER, _ACTIONS),
        **each(ANYONE, "get_flavor get_service_provider"),
    },
    without_effect=["get_flavor_service_profile"],
)
