"""What Neutron still honours of its earlier releases: former names, and former defaults."""

from deuteron.api.policy.defaults import RULES

_VERBS = ("create", "get", "update", "delete")


def _plural(name: str) -> str:
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"


# By former name, such as `update_networks_tags`.
NAMES = {
    f"{_plural(name.removesuffix(':tags'))}_tags": name for name in RULES if name.endswith(":tags")
}


def _each(check: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(" ".join(names).split(), check)


def _of(actions: str, attributes: str) -> str:
    return " ".join(f"{a}:{field}" for a in actions.split() for field in attributes.split())


_OWNED = "floatingip rbac_policy router trunk"
_CHANGED_BY_OWNER = f"{_OWNED} address_group address_scope network security_group subnetpool"
_GATEWAY = "external_gateway_info external_gateway_info:network_id"
_PAIRS = "allowed_address_pairs allowed_address_pairs:mac_address allowed_address_pairs:ip_address"
_QOS_RULES = ("bandwidth_limit", "dscp_marking", "minimum_bandwidth")
_WRITE_PORT = "create_port update_port"
_ADVSVC = "rule:context_is_advsvc"
_OWNER = "rule:admin_or_owner"
_NETWORK_OWNER = f"{_ADVSVC} or rule:admin_or_network_owner"

# With `enforce_new_defaults = false`, whoever these let in is let in as well. They know no roles
# but admin, who then passes every rule.
DEFAULTS = {
    **_each(
        "@",
        "create_address_group create_address_scope create_floatingip create_network create_port",
        "create_rbac_policy create_router create_subnetpool create_trunk",
        "create_network:port_security_enabled create_port:binding:vnic_type",
        _of(_WRITE_PORT, "device_id"),
        "get_availability_zone get_default_security_group_rule get_flavor get_floatingip_pool",
        "get_policy get_rule_type get_security_group get_service_provider get_subports",
        *(f"get_{way}_{type_}_rule" for way in ("policy", "alias") for type_ in _QOS_RULES),
    ),
    **_each(
        _OWNER,
        *(f"get_{name}" for name in _OWNED.split()),
        *(f"update_{name} delete_{name}" for name in _CHANGED_BY_OWNER.split()),
        "create_security_group create_security_group_rule delete_security_group_rule",
        "get_auto_allocated_topology delete_auto_allocated_topology onboard_network_subnets",
        "update_network:port_security_enabled",
        _of("create_router update_router", _GATEWAY),
        *(
            f"add_{part} remove_{part}"
            for part in ("addresses", "router_interface", "extraroutes", "prefixes", "subports")
        ),
    ),
    **_each(
        "rule:admin_or_ext_parent_owner", *(f"{verb}_floatingip_port_forwarding" for verb in _VERBS)
    ),
    **_each(
        "rule:admin_or_network_owner",
        "create_subnet update_subnet delete_subnet",
        _of(_WRITE_PORT, _PAIRS),
    ),
    **_each(
        _NETWORK_OWNER,
        "create_port:mac_address update_port:fixed_ips",
        _of(_WRITE_PORT, "fixed_ips:ip_address port_security_enabled"),
    ),
    **_each(
        f"{_NETWORK_OWNER} or rule:shared",
        "create_port:fixed_ips",
        _of(_WRITE_PORT, "fixed_ips:subnet_id"),
    ),
    **_each(f"{_NETWORK_OWNER} or not rule:network_device", _of(_WRITE_PORT, "device_owner")),
    **_each(f"{_ADVSVC} or rule:admin_owner_or_network_owner", "get_port delete_port"),
    **_each(f"{_ADVSVC} or {_OWNER}", "update_port update_port:binding:vnic_type"),
    "update_port:mac_address": _ADVSVC,
    "get_network": f"{_OWNER} or rule:shared or rule:external or {_ADVSVC}",
    "get_subnet": f"{_OWNER} or rule:shared or rule:external_network",
    "get_address_group": f"{_OWNER} or rule:shared_address_groups",
    "get_address_scope": f"{_OWNER} or rule:shared_address_scopes",
    "get_subnetpool": f"{_OWNER} or rule:shared_subnetpools",
    "get_security_group_rule": "rule:admin_owner_or_sg_owner",
}
