"""Networks, their addresses, and the policies that apply on them."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Integer

from deuteron.store.tables.parts import (
    ADDRESS,
    ID,
    MAC,
    NAME,
    SORTABLE_ADDRESS,
    WORD,
    column,
    metadata,
    owned,
    reference,
    resource,
)


def _matching() -> list[sa.Column[Any]]:
    return [
        column("direction", WORD),
        column("ethertype", WORD),
        column("protocol", WORD, null=True),
        column("port_range_min", Integer, null=True),
        column("port_range_max", Integer, null=True),
        column("remote_ip_prefix", ADDRESS, null=True),
    ]


qos_policies = resource(
    "qos_policies",
    column("name", NAME),
    # The project whose new networks get it.
    column("default_of", NAME, null=True, unique=True),
)

qos_rules = sa.Table(
    "qos_rules",
    metadata,
    column("id", ID, primary_key=True),
    reference("qos_policy_id", qos_policies, cascade=True),
    column("type", WORD),
    column("direction", WORD),
    # In thousands of bits or packets, as the type says.
    column("rate", Integer, null=True),
    column("burst", Integer, null=True),
    column("dscp_mark", Integer, null=True),
    sa.UniqueConstraint("qos_policy_id", "type", "direction"),
)


def policy_reference() -> sa.Column[Any]:
    return reference("qos_policy_id", qos_policies, null=True, index=True)


networks = resource(
    "networks",
    column("name", NAME, index=True),
    column("admin_state_up", Boolean),
    column("mtu", Integer),
    column("port_security_enabled", Boolean),
    column("external", Boolean),
    column("is_default", Boolean),
    column("availability_zone_hints", JSON),
    column("vlan_transparent", Boolean),
    column("qinq", Boolean),
    column("pvlan", Boolean),
    column("dns_domain", NAME),
    policy_reference(),
)

segments = resource(
    "segments",
    column("name", NAME, null=True),
    reference("network_id", networks, index=True),
    # From 0, without gaps.
    column("position", Integer),
    column("network_type", WORD),
    column("physical_network", WORD, null=True),
    column("segmentation_id", Integer, null=True),
    # Names the wire that the segment takes, such as `vlan:7:physnet1`. Null for a local one.
    column("claim", NAME, null=True, unique=True),
    tagged=False,
)

# A shared range has no project, and a tunnel's no physical network: both are then empty.
segment_ranges = resource(
    "segment_ranges",
    column("name", NAME),
    # From the config files.
    column("is_default", Boolean),
    column("shared", Boolean),
    column("network_type", WORD),
    column("physical_network", WORD),
    column("minimum", Integer),
    column("maximum", Integer),
)

address_scopes = owned("address_scopes", column("name", NAME), column("ip_version", Integer))

subnetpools = resource(
    "subnetpools",
    column("name", NAME),
    column("ip_version", Integer),
    column("prefixes", JSON),
    column("default_prefixlen", Integer),
    column("min_prefixlen", Integer),
    column("max_prefixlen", Integer),
    column("default_quota", Integer, null=True),
    column("is_default", Boolean),
    # The IP version whose default pool this is.
    column("default_for", Integer, null=True, unique=True),
    reference("address_scope_id", address_scopes, null=True, index=True),
)

subnets = resource(
    "subnets",
    column("name", NAME),
    reference("network_id", networks, index=True),
    reference("subnetpool_id", subnetpools, null=True, index=True),
    column("ip_version", Integer),
    column("cidr", ADDRESS),
    column("gateway_ip", ADDRESS, null=True),
    column("enable_dhcp", Boolean),
    column("ipv6_ra_mode", WORD, null=True),
    column("ipv6_address_mode", WORD, null=True),
    column("allocation_pools", JSON),
    column("dns_nameservers", JSON),
    column("host_routes", JSON),
    column("service_types", JSON),
    reference("segment_id", segments, null=True, index=True),
    column("dns_publish_fixed_ip", Boolean),
    column("dhcp_mac", MAC),
    # Where the search for a free address goes on.
    column("next_address", SORTABLE_ADDRESS),
)

free_ranges = sa.Table(
    "free_ranges",
    metadata,
    reference("subnet_id", subnets, cascade=True, primary_key=True),
    column("high", SORTABLE_ADDRESS, primary_key=True),
    column("low", SORTABLE_ADDRESS),
)

security_groups = resource(
    "security_groups",
    column("name", NAME),
    column("stateful", Boolean),
    # The project whose default group this is.
    column("default_of", NAME, null=True, unique=True),
)

# A project of `*` stands for all that have none of their own.
statefulness = owned("statefulness", column("stateful", Boolean), sa.UniqueConstraint("project_id"))

address_groups = resource(
    "address_groups", column("name", NAME), column("addresses", JSON), tagged=False
)

security_group_rules = resource(
    "security_group_rules",
    reference("security_group_id", security_groups, index=True),
    *_matching(),
    column("normalized_cidr", ADDRESS, null=True),
    reference("remote_group_id", security_groups, null=True, index=True),
    reference("remote_address_group_id", address_groups, null=True, index=True),
    tagged=False,
)

rule_templates = sa.Table(
    "rule_templates",
    metadata,
    column("id", ID, primary_key=True),
    column("description", NAME),
    *_matching(),
    column("remote_group_id", ID, null=True),
    column("remote_address_group_id", ID, null=True),
    column("used_in_default_sg", Boolean),
    column("used_in_non_default_sg", Boolean),
)
