"""A valid request for every route, and who may send it. The generated tests start from here.

A new resource needs a line in SAMPLES, and a new action or endpoint one in CALLS. In both, `w` is
a `World`: `w.network` is the id of the project's sample network, which is made on first use.
"""

import itertools
import uuid
from collections.abc import Callable
from typing import NamedTuple

from harness.personas import (
    ADMINS,
    ANY_READER,
    ANYONE,
    MANAGERS,
    MEMBERS,
    READERS,
    SERVICES,
    THE_PROJECT,
)


class Sample(NamedTuple):
    # Of a create. For a resource that cannot be created, the id of one.
    values: Callable
    read: frozenset = READERS
    write: frozenset = MEMBERS
    # Of an update, where `name` or `description` will not do.
    change: Callable | None = None


class Call(NamedTuple):
    who: frozenset
    body: Callable = lambda w: None
    # Runs first. A dict that it returns holds variables of the path.
    before: Callable = lambda w: None
    # Where that is not the route's own.
    status: int | None = None


_numbers = itertools.count(1000)
_ROUTES = {"router": {"routes": [{"destination": "10.9.0.0/24", "nexthop": "10.0.0.9"}]}}

SAMPLES = {
    "network": Sample(lambda w: {}, READERS | SERVICES),
    "subnet": Sample(
        lambda w: {"network_id": w.network, "ip_version": 4, "cidr": "10.0.0.0/24"},
        READERS | SERVICES,
    ),
    "port": Sample(
        lambda w: {"network_id": w.subnet and w.network}, READERS | SERVICES, MEMBERS | SERVICES
    ),
    "metering_label": Sample(lambda w: {}, write=MANAGERS),
    "metering_label_rule": Sample(
        lambda w: {
            "metering_label_id": w.metering_label,
            "direction": "egress",
            "destination_ip_prefix": "198.51.100.0/24",
        },
        write=MANAGERS,
    ),
    "security_group": Sample(lambda w: {}),
    "security_group_rule": Sample(
        lambda w: {"security_group_id": w.security_group, "direction": "ingress"}
    ),
    "default_security_group_rule": Sample(
        lambda w: {
            "direction": "ingress",
            "remote_ip_prefix": f"fd00::{next(_numbers):x}/128",
            "ethertype": "IPv6",
            "used_in_non_default_sg": False,
        },
        ANY_READER,
        ADMINS,
    ),
    "address_group": Sample(lambda w: {"addresses": ["10.1.0.0/24"]}),
    "subnetpool": Sample(lambda w: {"name": "pool", "prefixes": ["10.2.0.0/16"]}),
    "address_scope": Sample(lambda w: {"ip_version": 4}),
    "rbac_policy": Sample(
        lambda w: {
            "object_type": "network",
            "object_id": w.network,
            "action": "access_as_shared",
            "target_tenant": uuid.uuid4().hex,
        },
        change=lambda w: {"target_tenant": uuid.uuid4().hex},
    ),
    "network_segment_range": Sample(
        lambda w: {
            "network_type": "vxlan",
            "shared": False,
            **dict.fromkeys(("minimum", "maximum"), next(_numbers)),
        },
        ADMINS,
        ADMINS,
    ),
    "network_ip_availability": Sample(lambda w: w.network, ADMINS | SERVICES),
    "router": Sample(lambda w: {}),
    "floatingip": Sample(lambda w: {"floating_network_id": w.public}),
    "port_forwarding": Sample(
        lambda w: {
            "protocol": "tcp",
            "external_port": 80,
            "internal_port": 8080,
            "internal_port_id": w.gateway and w.interface and w.port,
            "internal_ip_address": w.shown("port")["fixed_ips"][0]["ip_address"],
        }
    ),
    "flavor": Sample(lambda w: {"service_type": "L3_ROUTER_NAT"}, ANY_READER, ADMINS),
    "service_profile": Sample(lambda w: {"metainfo": "x"}, ADMINS, ADMINS),
    "security_groups_default_statefulness": Sample(
        lambda w: {}, READERS, MANAGERS, lambda w: {"stateful": False}
    ),
    "segment": Sample(
        lambda w: {"network_id": w.network, "network_type": "geneve"}, ADMINS, ADMINS
    ),
    "trunk": Sample(lambda w: {"port_id": w.port}),
    "log": Sample(
        lambda w: {"resource_type": "security_group", "resource_id": w.security_group},
        MANAGERS,
        MANAGERS,
    ),
    "tap_mirror": Sample(
        lambda w: {
            "port_id": w.port,
            "mirror_type": "gre",
            "remote_ip": "192.0.2.9",
            "directions": {"IN": next(_numbers)},
        }
    ),
    "firewall_rule": Sample(lambda w: {}),
    "firewall_policy": Sample(lambda w: {}),
    "firewall_group": Sample(lambda w: {}),
    "ikepolicy": Sample(lambda w: {}, MEMBERS),
    "ipsecpolicy": Sample(lambda w: {}, MEMBERS),
    "endpoint_group": Sample(lambda w: {"type": "subnet", "endpoints": [w.subnet]}, MEMBERS),
    "vpnservice": Sample(
        lambda w: {"router_id": w.gateway and w.router, "subnet_id": w.interface and w.subnet},
        MEMBERS,
    ),
    "ipsec_site_connection": Sample(
        lambda w: {
            **{
                f"{name}_id": getattr(w, name)
                for name in ("vpnservice", "ikepolicy", "ipsecpolicy")
            },
            **{
                "peer_address": "192.0.2.9",
                "peer_id": "peer",
                "psk": "key",
                "peer_cidrs": ["10.9.0.0/24"],
            },
        },
        MEMBERS,
    ),
    "bgp_speaker": Sample(lambda w: {"local_as": 64512, "ip_version": 4}, ADMINS, ADMINS),
    "bgp_peer": Sample(
        lambda w: {"peer_ip": "192.0.2.9", "remote_as": 64513, "auth_type": "none"}, ADMINS, ADMINS
    ),
    "policy": Sample(lambda w: {}, READERS, MANAGERS),
}
for _type, _name in {
    "bandwidth_limit": "max_kbps",
    "dscp_marking": "dscp_mark",
    "minimum_bandwidth": "min_kbps",
    "minimum_packet_rate": "min_kpps",
    "packet_rate_limit": "max_kpps",
}.items():
    _sample = Sample(
        lambda w, n=_name: {n: 8},
        READERS,
        MANAGERS,
        lambda w, n=_name: {n: 0 if "min" in n else 10},
    )
    SAMPLES[f"{_type}_rule"] = _sample
    SAMPLES[f"alias_{_type}_rule"] = _sample._replace(
        values=lambda w, t=_type: getattr(w, f"{t}_rule")
    )


def _gateways(w):
    return {"router": {"external_gateways": [{"network_id": w.public}]}}


def _profile(w):
    return {"service_profile": {"id": w.service_profile}}


def _link_profile(w):
    w.admin.call("POST", f"flavors/{w.flavor}/service_profiles", _profile(w))
    return {"child": w.service_profile}


def _unhost_router(w):
    w.admin.delete(f"agents/{w.agent}/l3-routers/{w.hosted_router}")


def _subports(w):
    return {
        "sub_ports": [{"port_id": w.subport, "segmentation_type": "vlan", "segmentation_id": 5}]
    }


def _add_subport(w):
    w.admin.call("PUT", f"trunks/{w.trunk}/add_subports", _subports(w))


def _of_a_server(w):
    w.admin.update(f"ports/{w.port}", {"binding:host_id": "source"}, device_owner="compute:nova")


def _binding(w):
    return {"binding": {"host": w.host}}


def _moving(w):
    _of_a_server(w)
    w.admin.call("POST", f"ports/{w.port}/bindings", _binding(w))
    return {"host": w.host}


def _only(**args):
    return lambda w: args


# The variables of a path are samples: `{id}` of the collection before it, `{router_id}` a router.
def _list_the_rule(w):
    w.admin.update(f"fwaas/firewall_policies/{w.firewall_policy}", firewall_rules=[w.firewall_rule])


def _of_the_speaker(action, key, name):
    def body(w):
        return {key: getattr(w, name)}

    def add(w):
        w.admin.call("PUT", f"bgp-speakers/{w.bgp_speaker}/add_{action}", body(w))

    return {
        f"PUT bgp-speakers/{{id}}/add_{action}": Call(ADMINS, body),
        f"PUT bgp-speakers/{{id}}/remove_{action}": Call(ADMINS, body, add),
    }


def _vpn_agent(w):
    return {"agent_id": w.vpn_agent}


CALLS = {
    **_of_the_speaker("bgp_peer", "bgp_peer_id", "bgp_peer"),
    **_of_the_speaker("gateway_network", "network_id", "network"),
    "GET bgp-speakers/{id}/get_advertised_routes": Call(ADMINS),
    # An agent needs a bus. tests/integrations has one.
    "GET bgp-speakers/{id}/bgp-dragents": Call(ADMINS),
    "GET agents/{agent_id}/bgp-drinstances": Call(ADMINS, status=404),
    "POST agents/{agent_id}/bgp-drinstances": Call(
        ADMINS, lambda w: {"bgp_speaker_id": w.bgp_speaker}, status=404
    ),
    "DELETE agents/{agent_id}/bgp-drinstances/{bgp_speaker_id}": Call(ADMINS, status=404),
    "GET routers/{id}/vpn-agents": Call(ADMINS, before=_vpn_agent),
    "GET agents/{agent_id}/vpn-routers": Call(ADMINS, before=_vpn_agent),
    "POST agents/{agent_id}/vpn-routers": Call(
        ADMINS, lambda w: {"router_id": w.router}, _vpn_agent
    ),
    "DELETE agents/{agent_id}/vpn-routers/{router_id}": Call(ADMINS, before=_vpn_agent),
    "GET /": Call(ANYONE),
    "GET /v2.0": Call(ANYONE),
    "GET extensions": Call(ANYONE),
    "GET extensions/{alias}": Call(ANYONE, before=_only(alias="router")),
    "GET quotas": Call(MANAGERS, before=lambda w: w.own_quota),
    "GET quotas/tenant": Call(ANYONE),
    "GET quotas/project": Call(ANYONE),
    "GET quotas/{project_id}": Call(THE_PROJECT),
    "GET quotas/{project_id}/default": Call(THE_PROJECT),
    "GET quotas/{project_id}/details": Call(THE_PROJECT),
    "PUT quotas/{project_id}": Call(ADMINS, lambda w: {"quota": {"port": 77}}),
    "DELETE quotas/{project_id}": Call(ADMINS, before=lambda w: w.own_quota),
    "PUT fwaas/firewall_policies/{id}/insert_rule": Call(
        MEMBERS, lambda w: {"firewall_rule_id": w.firewall_rule}
    ),
    "PUT fwaas/firewall_policies/{id}/remove_rule": Call(
        MEMBERS,
        lambda w: {"firewall_rule_id": w.firewall_rule},
        _list_the_rule,
    ),
    "PUT address-groups/{id}/add_addresses": Call(MEMBERS, lambda w: {"addresses": ["10.3.0.1"]}),
    "PUT address-groups/{id}/remove_addresses": Call(
        MEMBERS, lambda w: {"addresses": ["10.1.0.0/24"]}
    ),
    "PUT subnetpools/{id}/add_prefixes": Call(MEMBERS, lambda w: {"prefixes": ["10.3.0.0/16"]}),
    "PUT subnetpools/{id}/remove_prefixes": Call(MEMBERS, lambda w: {"prefixes": ["10.2.0.0/17"]}),
    "PUT subnetpools/{id}/onboard_network_subnets": Call(
        MEMBERS, lambda w: {"network_id": w.subnet and w.network}
    ),
    "PUT routers/{id}/add_router_interface": Call(MEMBERS, lambda w: {"subnet_id": w.subnet}),
    "PUT routers/{id}/remove_router_interface": Call(MEMBERS, lambda w: {"port_id": w.interface}),
    "PUT routers/{id}/add_extraroutes": Call(MEMBERS, lambda w: _ROUTES, lambda w: w.interface),
    "PUT routers/{id}/remove_extraroutes": Call(MEMBERS, lambda w: _ROUTES),
    "PUT routers/{id}/add_external_gateways": Call(MEMBERS, _gateways),
    "PUT routers/{id}/update_external_gateways": Call(MEMBERS, _gateways, lambda w: w.gateway),
    "PUT routers/{id}/remove_external_gateways": Call(MEMBERS, _gateways, lambda w: w.gateway),
    "GET routers/{id}/l3-agents": Call(ADMINS, before=lambda w: w.hosted_router),
    "GET networks/{id}/dhcp-agents": Call(ADMINS),
    "GET explanations/{kind}/{name:path}": Call(
        READERS, before=lambda w: {"kind": "port", "name": w.port}
    ),
    "GET history": Call(ANY_READER),
    "GET address-holders/{address}": Call(ANY_READER, before=_only(address="10.0.0.5")),
    "GET project-resources/{project_id}": Call(ADMINS, before=lambda w: w.port),
    "DELETE project-resources/{project_id}": Call(ADMINS, before=lambda w: w.port),
    "POST traces": Call(READERS, lambda w: {"trace": {"source": w.port, "target": "198.51.100.7"}}),
    "GET checks": Call(ADMINS),
    "GET ovn-rows/{kind}/{name}": Call(ADMINS, before=lambda w: {"kind": "port", "name": w.port}),
    "GET status": Call(ADMINS),
    **{f"GET {path}": Call(ANY_READER) for path in ("boots", "faulty-ports", "topology")},
    "GET search": Call(ANY_READER, status=400),
    "GET hosts": Call(ADMINS, before=lambda w: w.agent),
    "GET hosts/{host}/routers": Call(ADMINS, before=lambda w: w.hosted_router),
    **{
        f"PUT hosts/{{host}}/{verb}": Call(
            ADMINS, lambda w: {"dry_run": True}, lambda w: w.hosted_router
        )
        for verb in ("drain", "undrain")
    },
    **{f"GET {path}/{{id}}/traffic": Call(READERS) for path in ("ports", "floatingips", "routers")},
    "GET ports/{id}/flows": Call(READERS),
    "GET agents": Call(ADMINS, before=lambda w: w.agent),
    "GET agents/{agent_id}": Call(ADMINS),
    "PUT agents/{agent_id}": Call(ADMINS, lambda w: {"agent": {"description": "new"}}),
    "DELETE agents/{agent_id}": Call(ADMINS),
    "GET agents/{agent_id}/dhcp-networks": Call(ADMINS, status=404),
    "POST agents/{agent_id}/dhcp-networks": Call(ADMINS, status=404),
    "DELETE agents/{agent_id}/dhcp-networks/{network_id}": Call(ADMINS, status=404),
    "GET agents/{agent_id}/l3-routers": Call(ADMINS, before=lambda w: w.hosted_router),
    "POST agents/{agent_id}/l3-routers": Call(
        ADMINS, lambda w: {"router_id": w.router}, _unhost_router
    ),
    "PUT agents/{agent_id}/l3-routers/{router_id}": Call(
        ADMINS, lambda w: {"ha_chassis_priority": 77}, lambda w: w.hosted_router
    ),
    "DELETE agents/{agent_id}/l3-routers/{router_id}": Call(
        ADMINS, before=lambda w: w.hosted_router
    ),
    "GET availability_zones": Call(ANY_READER, before=lambda w: w.agent),
    "POST flavors/{id}/service_profiles": Call(ADMINS, _profile),
    "DELETE flavors/{id}/service_profiles/{child}": Call(ADMINS, before=_link_profile),
    "GET service-providers": Call(ANY_READER),
    "GET auto-allocated-topology/{project_id}": Call(READERS, before=lambda w: w.cloud_defaults),
    "DELETE auto-allocated-topology/{project_id}": Call(MEMBERS, before=lambda w: w.topology),
    "GET floatingip-pools": Call(ANY_READER, before=lambda w: w.public),
    "GET ports/{id}/bindings": Call(ADMINS | SERVICES, before=_of_a_server),
    "GET ports/{id}/bindings/{host}": Call(ADMINS | SERVICES, before=_moving),
    "POST ports/{id}/bindings": Call(SERVICES, _binding, _of_a_server),
    "PUT ports/{id}/bindings/{host}": Call(ADMINS | SERVICES, _binding, _moving),
    "PUT ports/{id}/bindings/{host}/activate": Call(SERVICES, before=_moving),
    "DELETE ports/{id}/bindings/{host}": Call(SERVICES, before=_moving),
    "PUT trunks/{id}/add_subports": Call(MEMBERS, _subports),
    "PUT trunks/{id}/remove_subports": Call(MEMBERS, _subports, _add_subport),
    "GET trunks/{id}/get_subports": Call(READERS),
    "GET qos/rule-types": Call(ANY_READER),
    "GET qos/rule-types/{rule_type}": Call(ADMINS, before=_only(rule_type="dscp_marking")),
    "GET log/loggable-resources": Call(ADMINS | {p for p in ANYONE if p.role == "manager"}),
}
