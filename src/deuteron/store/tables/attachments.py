"""Ports, what hangs on them, and grants."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Double, Integer

from deuteron.store.columns import text
from deuteron.store.tables.networking import (
    address_groups,
    address_scopes,
    networks,
    policy_reference,
    security_groups,
    subnetpools,
    subnets,
)
from deuteron.store.tables.parts import (
    ADDRESS,
    ID,
    MAC,
    NAME,
    WORD,
    column,
    metadata,
    owned,
    reference,
    resource,
)
from deuteron.store.tables.routing import routers

trunks = resource(
    "trunks",
    column("name", NAME),
    column("admin_state_up", Boolean),
    column("status", WORD),
    column("port_id", ID, unique=True),
)

ports = resource(
    "ports",
    column("name", NAME, index=True),
    reference("network_id", networks),
    column("mac_address", MAC, index=True),
    column("admin_state_up", Boolean),
    column("status", WORD),
    column("device_id", NAME, index=True),
    column("device_owner", NAME),
    # Clients can write `device_id`; only a router sets this, on its interfaces and gateways.
    reference("router_id", routers, null=True, index=True),
    column("port_security_enabled", Boolean),
    column("extra_dhcp_opts", JSON),
    # Such a port has DHCP rows of its own, which follow its subnets.
    column("has_dhcp_opts", Boolean),
    column("host", NAME, index=True),
    column("vnic_type", WORD),
    column("profile", JSON),
    column("vif_type", WORD),
    column("vif_details", JSON),
    # The chassis that the binding chose, or why it chose none.
    column("chassis", NAME, null=True),
    column("binding_refusal", text(1024), null=True),
    # The host on which the port was last announced to be up.
    column("up_on_host", NAME, null=True),
    column("bound_at", Double, null=True),
    column("up_at", Double, null=True),
    # What came of the last attempt to send Nova `network-vif-plugged`. Empty: Nova took it.
    column("nova_objection", NAME, null=True),
    column("nova_asked_at", Double, null=True),
    column("segment_id", ID, null=True),
    # The host that runs OVN for it, where that is a network card's own.
    column("card_host", NAME, null=True),
    # The target of a live migration, and the one that Nova has been told is ready.
    column("migrating_to", NAME, null=True, index=True),
    column("ready_on_host", NAME, null=True),
    # It is outside of OVN, which only answers its DHCP and metadata requests.
    column("is_external", Boolean),
    # Of a parent and of its subports. Only they have a tag.
    reference("trunk_id", trunks, null=True),
    column("trunk_tag", Integer, null=True),
    policy_reference(),
    column("ip_allocation", WORD),
    column("dns_name", NAME),
    column("dns_domain", NAME),
    column("pvlan_type", WORD, null=True),
    column("pvlan_community", NAME, null=True),
    column("device_profile", NAME, null=True),
    column("hardware_offload_type", WORD, null=True),
    column("numa_affinity_policy", WORD, null=True),
    column("trusted", Boolean, null=True),
    column("propagate_uplink_status", Boolean),
    sa.UniqueConstraint("trunk_id", "trunk_tag"),
    sa.UniqueConstraint("network_id", "mac_address"),
    # These find the few special ports of a large network.
    sa.Index("ix_ports_network_routers", "network_id", "router_id"),
    sa.Index("ix_ports_network_owners", "network_id", "device_owner"),
    sa.Index("ix_ports_network_externals", "network_id", "is_external"),
)

# A port's active binding is in its own row.
inactive_bindings = sa.Table(
    "inactive_bindings",
    metadata,
    reference("port_id", ports, cascade=True, primary_key=True),
    column("host", NAME, primary_key=True),
    column("vnic_type", WORD),
    column("profile", JSON),
    column("vif_type", WORD),
    column("vif_details", JSON),
)

logs = resource(
    "logs",
    column("name", NAME),
    column("event", WORD),
    column("enabled", Boolean),
    reference("resource_id", security_groups, null=True, index=True),
    reference("target_id", ports, null=True, index=True),
    # Without either of the two, it covers its project, or else all projects.
    column("is_cloud_wide", Boolean),
    tagged=False,
)

# What the external DNS service has been told of a port or a floating IP.
published_names = sa.Table(
    "published_names",
    metadata,
    column("id", ID, primary_key=True),
    column("project_id", NAME),
    column("zone", text(1024)),
    column("name", NAME),
    column("addresses", JSON),
)

port_addresses = sa.Table(
    "port_addresses",
    metadata,
    reference("subnet_id", subnets, primary_key=True),
    column("ip_address", ADDRESS, primary_key=True, index=True),
    reference("port_id", ports, index=True),
)

port_security_groups = sa.Table(
    "port_security_groups",
    metadata,
    reference("port_id", ports, cascade=True, primary_key=True),
    reference("security_group_id", security_groups, primary_key=True, index=True),
)

address_pairs = sa.Table(
    "address_pairs",
    metadata,
    reference("port_id", ports, cascade=True, primary_key=True),
    column("mac_address", MAC, primary_key=True),
    column("ip_address", ADDRESS, primary_key=True, index=True),
)

provisioning_blocks = sa.Table(
    "provisioning_blocks",
    metadata,
    reference("port_id", ports, cascade=True, primary_key=True),
    column("entity", WORD, primary_key=True),
)

floatingips = resource(
    "floatingips",
    reference("floating_network_id", networks, index=True),
    reference("floating_port_id", ports, unique=True),
    column("floating_ip_address", ADDRESS, index=True),
    reference("port_id", ports, null=True),
    column("fixed_ip_address", ADDRESS, null=True),
    reference("router_id", routers, null=True, index=True),
    # Since the association. From then on, the port's own host can answer for the address.
    column("port_was_up", Boolean),
    column("dns_name", NAME),
    column("dns_domain", NAME),
    policy_reference(),
    sa.UniqueConstraint("port_id", "fixed_ip_address", "floating_network_id"),
)

port_forwardings = sa.Table(
    "port_forwardings",
    metadata,
    column("id", ID, primary_key=True),
    reference("floatingip_id", floatingips, index=True),
    column("description", text(1024)),
    column("protocol", WORD),
    column("external_low", Integer),
    column("external_high", Integer),
    reference("internal_port_id", ports, index=True),
    column("internal_ip_address", ADDRESS),
    column("internal_low", Integer),
    column("internal_high", Integer),
)

# Who else may use a resource. Exactly one of the references is set, and repeated in `object_id`.
grants = owned(
    "grants",
    column("object_type", WORD),
    column("object_id", ID),
    column("action", WORD),
    column("target_project", NAME, index=True),
    reference("network_id", networks, null=True, index=True),
    reference("security_group_id", security_groups, null=True, index=True),
    reference("address_scope_id", address_scopes, null=True, index=True),
    reference("subnetpool_id", subnetpools, null=True, index=True),
    reference("address_group_id", address_groups, null=True, index=True),
    policy_reference(),
    sa.UniqueConstraint("object_id", "action", "target_project"),
)


def address_order(row: Any) -> str:
    """The order in which Neutron shows and writes a port's addresses: as text."""
    return str(row.ip_address)
