from deuteron.core.policy.defaults import (
    ADMIN_OR_OWNER,
    ADVSVC,
    ANYONE,
    MEMBER,
    READER,
    SERVICE,
    PolicyRules,
    allow,
    each,
)
from deuteron.features.networks.policy import NETWORK_MEMBER, NETWORK_READER

_WRITES = "create_port update_port"
_OF_THE_NETWORK = (SERVICE, NETWORK_MEMBER)
_ATTACHED = "rule:compute_device or rule:baremetal_device or rule:manila_device"
_PAIRS = "allowed_address_pairs allowed_address_pairs:mac_address allowed_address_pairs:ip_address"
_BINDING = "binding:host_id binding:profile binding:vif_type binding:vif_details"
_NETWORK_OWNER = f"{ADVSVC} or rule:admin_or_network_owner"

RULES = PolicyRules(
    {
        "admin_or_data_plane_int": "rule:context_is_admin or role:data_plane_integrator",
        "network_device": "field:port:device_owner=~^network:",
        "compute_device": "field:port:device_owner=~^compute:",
        "baremetal_device": "field:port:device_owner=~^baremetal:",
        "manila_device": "field:port:device_owner=~^manila:",
        **allow("create_port", *_OF_THE_NETWORK, "rule:shared"),
        **allow("update_port", SERVICE, MEMBER),
        **allow(_WRITES, SERVICE, MEMBER, fields="device_id binding:vnic_type"),
        **allow(_WRITES, *_OF_THE_NETWORK, "not rule:network_device", fields="device_owner"),
        **allow(
            _WRITES,
            *_OF_THE_NETWORK,
            fields=f"mac_address fixed_ips fixed_ips:ip_address port_security_enabled {_PAIRS}",
        ),
        **allow(_WRITES, *_OF_THE_NETWORK, "rule:shared", fields="fixed_ips:subnet_id"),
        **allow("create_port", *_OF_THE_NETWORK, "rule:shared", fields="fixed_ips"),
        **allow("update_port:mac_address", SERVICE, "(role:manager and rule:network_owner)"),
        **allow(_WRITES, SERVICE, fields="binding:host_id"),
        **each(SERVICE, _WRITES, "binding:profile"),
        **allow(_WRITES, MEMBER, ADVSVC, fields="tags"),
        **allow(f"{_WRITES} get_port", fields="trusted"),
        **allow("get_port", SERVICE, READER, NETWORK_READER),
        **allow("get_port", ADVSVC, READER, NETWORK_READER, fields="tags"),
        **allow("get_port", SERVICE, fields=_BINDING),
        # A server's port goes only by way of the service that attached it.
        **allow(
            "delete_port",
            SERVICE,
            f"(({MEMBER} or {NETWORK_MEMBER}) and (service_roles:service or not ({_ATTACHED})))",
        ),
        **allow("delete_port", ADVSVC, MEMBER, NETWORK_MEMBER, fields="tags"),
        **allow("get_port_binding update_port_binding", SERVICE),
        **each(SERVICE, "create_port_binding delete_port_binding activate"),
    },
    former={
        **each(ANYONE, "create_port create_port:binding:vnic_type"),
        **each(ANYONE, _WRITES, "device_id"),
        **each("rule:admin_or_network_owner", _WRITES, _PAIRS),
        **each(_NETWORK_OWNER, "create_port:mac_address update_port:fixed_ips"),
        **each(_NETWORK_OWNER, _WRITES, "fixed_ips:ip_address port_security_enabled"),
        "create_port:fixed_ips": f"{_NETWORK_OWNER} or rule:shared",
        **each(f"{_NETWORK_OWNER} or rule:shared", _WRITES, "fixed_ips:subnet_id"),
        **each(f"{_NETWORK_OWNER} or not rule:network_device", _WRITES, "device_owner"),
        **each(f"{ADVSVC} or rule:admin_owner_or_network_owner", "get_port delete_port"),
        **each(f"{ADVSVC} or {ADMIN_OR_OWNER}", "update_port update_port:binding:vnic_type"),
        "update_port:mac_address": ADVSVC,
    },
)
