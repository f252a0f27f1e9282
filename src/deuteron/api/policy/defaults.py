"""The default rules. Their names and meanings are Neutron's."""

ADMIN = "rule:admin_only"
_SERVICE = "rule:service_api"
_ADVSVC = "rule:context_is_advsvc"
_MANAGER = "(role:manager and project_id:%(project_id)s)"
_MEMBER = "(role:member and project_id:%(project_id)s)"
_READER = "(role:reader and project_id:%(project_id)s)"
_NETWORK_MEMBER = "(role:member and rule:network_owner)"
_NETWORK_READER = "(role:reader and rule:network_owner)"
_NOVAS_OWN = "rule:compute_device or rule:baremetal_device or rule:manila_device"
_PROVIDER = "segments provider:network_type provider:physical_network provider:segmentation_id"


def _allow(actions: str, *also: str, fields: str = "") -> dict[str, str]:
    """Admins, and `also` these. With `fields`, the rules are those of the actions' attributes."""
    suffixes = [f":{field}" for field in fields.split()] or [""]
    names = (action + suffix for action in actions.split() for suffix in suffixes)
    return dict.fromkeys(names, " or ".join([ADMIN, *also]))


def _owned(name: str, *also_read: str, tags: bool = False) -> dict[str, str]:
    """A project's members write it, and its readers read it."""
    writes = f"create_{name} update_{name} delete_{name}"
    rules: dict[str, str] = {}
    for fields in ("", "tags") if tags else ("",):
        rules |= _allow(writes, _MEMBER, fields=fields)
        rules |= _allow(f"get_{name}", _READER, *also_read, fields=fields)
    return rules


def _child(name: str) -> dict[str, str]:
    """It belongs to its parent's project."""
    writes = f"create_{name} update_{name} delete_{name}"
    return {
        **_allow(writes, "(role:member and rule:ext_parent_owner)"),
        **_allow(f"get_{name}", "(role:reader and rule:ext_parent_owner)"),
    }


_NAMED_CHECKS = {
    "context_is_admin": "role:admin",
    "context_is_advsvc": "role:advsvc",
    "context_with_global_access": "!",
    "context_can_set_project_id": "!",
    "service_api": "role:service",
    "admin_only": "rule:context_is_admin",
    "regular_user": "",
    "default": "rule:admin_or_owner",
    "owner": "project_id:%(project_id)s",
    "network_owner": "project_id:%(network:project_id)s",
    "ext_parent_owner": "project_id:%(ext_parent:project_id)s",
    "admin_or_ext_parent_owner": "rule:context_is_admin or rule:ext_parent_owner",
    "sg_owner": "project_id:%(security_group:project_id)s",
    "admin_or_owner": "rule:context_is_admin or rule:owner",
    "admin_or_network_owner": "rule:context_is_admin or rule:network_owner",
    "admin_owner_or_network_owner": "rule:owner or rule:admin_or_network_owner",
    "admin_or_sg_owner": "rule:context_is_admin or rule:sg_owner",
    "admin_owner_or_sg_owner": "rule:owner or rule:admin_or_sg_owner",
    "shared": "field:networks:shared=True",
    "external": "field:networks:router:external=True",
    "external_network": "field:subnets:router:external=True",
    "shared_address_groups": "field:address_groups:shared=True",
    "shared_address_scopes": "field:address_scopes:shared=True",
    "shared_security_group": "field:security_groups:shared=True",
    "shared_qos_policy": "field:policies:shared=True",
    "shared_subnetpools": "field:subnetpools:shared=True",
    "admin_or_data_plane_int": "rule:context_is_admin or role:data_plane_integrator",
    "rule_default_sg": "field:security_group_rules:belongs_to_default_sg=True",
    "network_device": "field:port:device_owner=~^network:",
    "compute_device": "field:port:device_owner=~^compute:",
    "baremetal_device": "field:port:device_owner=~^baremetal:",
    "manila_device": "field:port:device_owner=~^manila:",
    "restrict_wildcard": f"{ADMIN} or not field:rbac_policy:target_tenant=*",
}

_NETWORKS = {
    **_owned("network", "rule:shared", "rule:external", _ADVSVC, tags=True),
    **_allow("get_network", _READER, _SERVICE, "rule:shared", "rule:external", _ADVSVC),
    **_allow("create_network update_network get_network", fields=_PROVIDER),
    **_allow("create_network update_network", fields="shared router:external is_default"),
    **_allow("create_network update_network", _MEMBER, fields="port_security_enabled"),
    **_allow("get_network_ip_availability", _SERVICE),
    **{
        name: ADMIN
        for verb in ("create", "get", "update", "delete")
        for name in (f"{verb}_network_segment_range", f"{verb}_network_segment_range:tags")
    },
}

_SUBNET_READERS = (_READER, _NETWORK_READER, "rule:shared", "rule:external_network")
_SUBNETS = {
    **_allow("create_subnet", _NETWORK_MEMBER),
    **_allow("update_subnet delete_subnet", _MEMBER, _NETWORK_MEMBER),
    **_allow("create_subnet update_subnet delete_subnet", _MEMBER, _NETWORK_MEMBER, fields="tags"),
    **_allow("get_subnet", *_SUBNET_READERS, _SERVICE),
    **_allow("get_subnet", *_SUBNET_READERS, fields="tags"),
    **_owned("subnetpool", "rule:shared_subnetpools", tags=True),
    **_allow("create_subnetpool", fields="shared is_default"),
    **_allow("update_subnetpool", fields="is_default"),
    **_allow("onboard_network_subnets add_prefixes remove_prefixes", _MEMBER),
    **_owned("address_scope", "rule:shared_address_scopes"),
    **_allow("create_address_scope update_address_scope", fields="shared"),
}

_WRITE_PORT = "create_port update_port"
_OF_THE_NETWORK = (_SERVICE, _NETWORK_MEMBER)
_PORTS = {
    **_allow("create_port", *_OF_THE_NETWORK, "rule:shared"),
    **_allow("update_port", _SERVICE, _MEMBER),
    **_allow(_WRITE_PORT, _SERVICE, _MEMBER, fields="device_id binding:vnic_type"),
    **_allow(_WRITE_PORT, *_OF_THE_NETWORK, "not rule:network_device", fields="device_owner"),
    **_allow(
        _WRITE_PORT,
        *_OF_THE_NETWORK,
        fields="mac_address fixed_ips fixed_ips:ip_address port_security_enabled "
        "allowed_address_pairs allowed_address_pairs:mac_address allowed_address_pairs:ip_address",
    ),
    **_allow(_WRITE_PORT, *_OF_THE_NETWORK, "rule:shared", fields="fixed_ips:subnet_id"),
    **_allow("create_port", *_OF_THE_NETWORK, "rule:shared", fields="fixed_ips"),
    **_allow(
        "update_port", _SERVICE, "(role:manager and rule:network_owner)", fields="mac_address"
    ),
    **_allow(_WRITE_PORT, _SERVICE, fields="binding:host_id"),
    "create_port:binding:profile": _SERVICE,
    "update_port:binding:profile": _SERVICE,
    **_allow(_WRITE_PORT, _MEMBER, _ADVSVC, fields="tags"),
    **_allow("get_port", _SERVICE, _READER, _NETWORK_READER),
    **_allow("get_port", _ADVSVC, _READER, _NETWORK_READER, fields="tags"),
    **_allow(
        "get_port",
        _SERVICE,
        fields="binding:host_id binding:profile binding:vif_type binding:vif_details",
    ),
    # A server's port goes only by way of the service that attached it.
    **_allow(
        "delete_port",
        _SERVICE,
        f"(({_MEMBER} or {_NETWORK_MEMBER}) and (service_roles:service or not ({_NOVAS_OWN})))",
    ),
    **_allow("delete_port", _ADVSVC, _MEMBER, _NETWORK_MEMBER, fields="tags"),
}

_SECURITY = {
    **_owned("security_group", "rule:shared_security_group", tags=True),
    **_allow("create_default_security_group", _SERVICE, _READER),
    **_allow("get_security_group_rule", "(role:reader and rule:sg_owner)"),
    **_allow(
        "create_security_group_rule delete_security_group_rule", "(role:member and rule:sg_owner)"
    ),
    **_allow("create_default_security_group_rule delete_default_security_group_rule"),
    "get_default_security_group_rule": "role:reader",
    **_owned("address_group", "rule:shared_address_groups"),
    **_allow("add_addresses remove_addresses", _MEMBER),
}

_WRITE_ROUTER = "create_router update_router"
_ROUTERS = {
    **_owned("router", tags=True),
    **_allow(
        _WRITE_ROUTER, _MEMBER, fields="external_gateway_info external_gateway_info:network_id"
    ),
    **_allow(
        _WRITE_ROUTER,
        fields="external_gateway_info:enable_snat external_gateway_info:external_fixed_ips",
    ),
    **_allow(_WRITE_ROUTER, fields="ha enable_default_route_bfd enable_default_route_ecmp"),
    **_allow("get_router", fields="ha"),
    **_allow("add_router_interface remove_router_interface", _MEMBER),
    **_allow("add_extraroutes remove_extraroutes", _MEMBER),
    **_allow("add_external_gateways update_external_gateways remove_external_gateways", _MEMBER),
    **_allow(
        "add_external_gateways update_external_gateways",
        fields="external_gateways:enable_snat external_gateways:external_fixed_ips",
    ),
    **_owned("floatingip", tags=True),
    **_allow("create_floatingip", _MANAGER, fields="floating_ip_address"),
    **_child("floatingip_port_forwarding"),
    **_allow("get_floatingip_pool get_auto_allocated_topology", _READER),
    **_allow("delete_auto_allocated_topology", _MEMBER),
    **_allow("create_flavor update_flavor delete_flavor"),
    **_allow("create_service_profile update_service_profile delete_service_profile"),
    **_allow("get_service_profile create_flavor_service_profile delete_flavor_service_profile"),
    **dict.fromkeys(("get_flavor", "get_service_provider", "get_availability_zone"), "role:reader"),
    **_allow("get_agent update_agent delete_agent get_l3-agents get_l3-routers"),
    **_allow("create_l3-router update_l3-router delete_l3-router"),
    **_allow("get_dhcp-agents get_dhcp-networks create_dhcp-network delete_dhcp-network"),
}

_QOS_RULES = (
    "bandwidth_limit",
    "dscp_marking",
    "minimum_bandwidth",
    "minimum_packet_rate",
    "packet_rate_limit",
)


def _qos_rule(name: str) -> dict[str, str]:
    writers = "(role:manager and rule:ext_parent_owner)"
    return {
        **_allow(f"get_policy_{name} get_alias_{name}", "(role:reader and rule:ext_parent_owner)"),
        **_allow(f"create_policy_{name} update_policy_{name} delete_policy_{name}", writers),
        **_allow(f"update_alias_{name} delete_alias_{name}", writers),
    }


_WRITE_POLICY = "create_policy update_policy delete_policy"
_STATEFULNESS = "security_groups_default_statefulness"
_SERVICES = {
    **_allow(_WRITE_POLICY, _MANAGER),
    **_allow(_WRITE_POLICY, _MANAGER, fields="tags"),
    **_allow("get_policy get_policy:tags", _READER, "rule:shared_qos_policy"),
    **{name: check for type_ in _QOS_RULES for name, check in _qos_rule(f"{type_}_rule").items()},
    "get_rule_type": "role:reader",
    **_allow("get_port", fields="resource_request trusted"),
    **_allow(_WRITE_PORT, fields="trusted"),
    **_allow("get_port_binding", _SERVICE),
    **dict.fromkeys(("create_port_binding", "delete_port_binding", "activate"), _SERVICE),
    **_allow("update_port_binding", _SERVICE),
    **_owned("trunk", tags=True),
    **_allow("add_subports remove_subports", _MEMBER),
    **_allow("get_subports", _READER),
    **_allow("create_segment get_segment update_segment delete_segment"),
    **_allow("get_subnet", fields="segment_id"),
    **_allow("get_network", _READER, fields="pvlan"),
    **_allow("get_port", _READER, fields="pvlan_type pvlan_community"),
    **_allow("get_loggable_resource create_log get_log update_log delete_log", _MANAGER),
    **_allow(f"create_{_STATEFULNESS} update_{_STATEFULNESS} delete_{_STATEFULNESS}", _MANAGER),
    **_allow(f"get_{_STATEFULNESS}", _READER),
}

RULES = {
    **_NAMED_CHECKS,
    **_NETWORKS,
    **_SUBNETS,
    **_PORTS,
    **_SECURITY,
    **_ROUTERS,
    **_SERVICES,
    **_owned("rbac_policy"),
    "create_rbac_policy:target_tenant": "rule:restrict_wildcard",
    "update_rbac_policy:target_tenant": "rule:restrict_wildcard",
    **_allow("get_explanation"),
    **_allow("get_quota", _MANAGER),
    **_allow("update_quota delete_quota"),
}

# Names of Neutron's that guard nothing there either.
WITHOUT_DEFAULT = frozenset(
    {
        *("create_agent", "get_flavor_service_profile"),
        *(f"{verb}_segments_tags" for verb in ("create", "get", "update", "delete")),
        *(f"{verb}_rbac_policy:target_project" for verb in ("create", "update")),
    }
)
