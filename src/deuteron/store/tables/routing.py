"""Routers, and the chassis that carry them."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Integer

from deuteron.store.columns import text
from deuteron.store.tables.networking import networks, policy_reference
from deuteron.store.tables.parts import ID, NAME, WORD, column, metadata, reference, resource

flavors = sa.Table(
    "flavors",
    metadata,
    column("id", ID, primary_key=True),
    column("turn", BigInteger),
    column("name", NAME),
    column("description", text(1024), null=True),
    column("service_type", WORD),
    column("enabled", Boolean),
)

service_profiles = sa.Table(
    "service_profiles",
    metadata,
    column("id", ID, primary_key=True),
    column("turn", BigInteger),
    column("description", text(1024), null=True),
    column("driver", text(1024)),
    column("metainfo", text(4096)),
    column("enabled", Boolean),
)

flavor_profiles = sa.Table(
    "flavor_profiles",
    metadata,
    reference("flavor_id", flavors, cascade=True, primary_key=True),
    reference("service_profile_id", service_profiles, primary_key=True, index=True),
)

routers = resource(
    "routers",
    column("name", NAME),
    column("admin_state_up", Boolean),
    # The first of its gateways.
    column("gw_port_id", ID, null=True),
    column("enable_snat", Boolean),
    column("enable_default_route_ecmp", Boolean),
    column("enable_default_route_bfd", Boolean),
    column("routes", JSON),
    column("availability_zone_hints", JSON),
    reference("flavor_id", flavors, null=True, index=True),
    policy_reference(),
)

# The chassis that may carry gateways or serve external ports, as SB last showed them.
gateway_hosts = sa.Table(
    "gateway_hosts",
    metadata,
    column("chassis", NAME, primary_key=True),
    column("host", NAME),
    column("physnets", JSON),
    column("zones", JSON),
    column("is_gateway", Boolean),
    column("is_for_external_ports", Boolean),
)

drained_hosts = sa.Table("drained_hosts", metadata, column("host", NAME, primary_key=True))

router_chassis = sa.Table(
    "router_chassis",
    metadata,
    reference("router_id", routers, cascade=True, primary_key=True),
    column("chassis", NAME, primary_key=True),
    column("priority", Integer),
    # From 0, for the primary. Operators may choose any priorities.
    column("position", Integer),
    sa.Index("ix_router_chassis_load", "chassis", "position"),
)

# For a network or an external port: the chassis that Neutron had chosen to serve it, best first.
inherited_chassis = sa.Table(
    "inherited_chassis",
    metadata,
    column("id", ID, primary_key=True),
    reference("network_id", networks, cascade=True, index=True),
    column("chassis", JSON),
)

topologies = sa.Table(
    "topologies",
    metadata,
    column("project_id", NAME, primary_key=True),
    reference("network_id", networks, cascade=True, index=True),
    column("router_id", ID),
)
