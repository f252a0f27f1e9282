"""The tables. A change here needs a migration; a test compares the two.

JSON columns hold only leaves that nothing joins on.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Double, Integer

from deuteron.store.columns import SERIAL, text

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

ID = text(36)
NAME = text(255)
WORD = text(64)
MAC = text(17)
# An address or a prefix, in its shortest form.
ADDRESS = text(43)
# An address as 32 hex digits, which sort as the numbers do.
SORTABLE_ADDRESS = text(32)
# A time in the form that the API shows.
TIME = text(20)

TAGS: dict[sa.Table, sa.Table] = {}


def _column(name: str, type_: Any, *, null: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=null, **options)


def _reference(
    name: str, parent: sa.Table, *, cascade: bool = False, null: bool = False, **options: Any
) -> sa.Column[Any]:
    key = sa.ForeignKey(parent.c.id, ondelete="CASCADE" if cascade else None)
    return sa.Column(name, ID, key, nullable=null, **options)


def _owned(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        _column("id", ID, primary_key=True),
        _column("project_id", NAME, index=True),
        # Counts up whenever a transaction locks the row: Galera sees only real writes.
        _column("turn", BigInteger),
        *items,
    )


def _resource(name: str, *items: sa.schema.SchemaItem, tagged: bool = True) -> sa.Table:
    """A table with what nearly every resource has, and its table of tags."""
    table = _owned(
        name,
        _column("description", NAME, null=True),
        _column("created_at", TIME),
        _column("updated_at", TIME),
        _column("revision_number", BigInteger),
        *items,
    )
    if tagged:
        TAGS[table] = sa.Table(
            f"{name}_tags",
            metadata,
            _reference("resource_id", table, cascade=True, primary_key=True),
            _column("tag", NAME, primary_key=True, index=True),
        )
    return table


def _matching() -> list[sa.Column[Any]]:
    return [
        _column("direction", WORD),
        _column("ethertype", WORD),
        _column("protocol", WORD, null=True),
        _column("port_range_min", Integer, null=True),
        _column("port_range_max", Integer, null=True),
        _column("remote_ip_prefix", ADDRESS, null=True),
    ]


networks = _resource(
    "networks",
    _column("name", NAME, index=True),
    _column("admin_state_up", Boolean),
    _column("mtu", Integer),
    _column("port_security_enabled", Boolean),
    _column("external", Boolean),
    _column("is_default", Boolean),
    _column("availability_zone_hints", JSON),
)

segments = sa.Table(
    "segments",
    metadata,
    _column("id", ID, primary_key=True),
    _reference("network_id", networks, index=True),
    _column("position", Integer),
    _column("network_type", WORD),
    _column("physical_network", WORD, null=True),
    _column("segmentation_id", Integer, null=True),
    # Names the wire that the segment takes, such as `vlan:7:physnet1`. Null for a local one.
    _column("claim", NAME, null=True, unique=True),
)

# A shared range has no project, and a tunnel's no physical network: both are then empty.
segment_ranges = _resource(
    "segment_ranges",
    _column("name", NAME),
    # From the config files.
    _column("is_default", Boolean),
    _column("shared", Boolean),
    _column("network_type", WORD),
    _column("physical_network", WORD),
    _column("minimum", Integer),
    _column("maximum", Integer),
)

address_scopes = _owned("address_scopes", _column("name", NAME), _column("ip_version", Integer))

subnetpools = _resource(
    "subnetpools",
    _column("name", NAME),
    _column("ip_version", Integer),
    _column("prefixes", JSON),
    _column("default_prefixlen", Integer),
    _column("min_prefixlen", Integer),
    _column("max_prefixlen", Integer),
    _column("default_quota", Integer, null=True),
    _column("is_default", Boolean),
    # The IP version whose default pool this is.
    _column("default_for", Integer, null=True, unique=True),
    _reference("address_scope_id", address_scopes, null=True, index=True),
)

subnets = _resource(
    "subnets",
    _column("name", NAME),
    _reference("network_id", networks, index=True),
    _reference("subnetpool_id", subnetpools, null=True, index=True),
    _column("ip_version", Integer),
    _column("cidr", ADDRESS),
    _column("gateway_ip", ADDRESS, null=True),
    _column("enable_dhcp", Boolean),
    _column("ipv6_ra_mode", WORD, null=True),
    _column("ipv6_address_mode", WORD, null=True),
    _column("allocation_pools", JSON),
    _column("dns_nameservers", JSON),
    _column("host_routes", JSON),
    _column("service_types", JSON),
    _column("dhcp_mac", MAC),
    # Where the search for a free address goes on.
    _column("next_address", SORTABLE_ADDRESS),
)

free_ranges = sa.Table(
    "free_ranges",
    metadata,
    _reference("subnet_id", subnets, cascade=True, primary_key=True),
    _column("high", SORTABLE_ADDRESS, primary_key=True),
    _column("low", SORTABLE_ADDRESS),
)

security_groups = _resource(
    "security_groups",
    _column("name", NAME),
    _column("stateful", Boolean),
    # The project whose default group this is.
    _column("default_of", NAME, null=True, unique=True),
)

address_groups = _resource(
    "address_groups", _column("name", NAME), _column("addresses", JSON), tagged=False
)

security_group_rules = _resource(
    "security_group_rules",
    _reference("security_group_id", security_groups, index=True),
    *_matching(),
    _column("normalized_cidr", ADDRESS, null=True),
    _reference("remote_group_id", security_groups, null=True, index=True),
    _reference("remote_address_group_id", address_groups, null=True, index=True),
    tagged=False,
)

rule_templates = sa.Table(
    "rule_templates",
    metadata,
    _column("id", ID, primary_key=True),
    _column("description", NAME),
    *_matching(),
    _column("remote_group_id", ID, null=True),
    _column("remote_address_group_id", ID, null=True),
    _column("used_in_default_sg", Boolean),
    _column("used_in_non_default_sg", Boolean),
)

flavors = sa.Table(
    "flavors",
    metadata,
    _column("id", ID, primary_key=True),
    _column("turn", BigInteger),
    _column("name", NAME),
    _column("description", text(1024), null=True),
    _column("service_type", WORD),
    _column("enabled", Boolean),
)

service_profiles = sa.Table(
    "service_profiles",
    metadata,
    _column("id", ID, primary_key=True),
    _column("turn", BigInteger),
    _column("description", text(1024), null=True),
    _column("driver", text(1024)),
    _column("metainfo", text(4096)),
    _column("enabled", Boolean),
)

flavor_profiles = sa.Table(
    "flavor_profiles",
    metadata,
    _reference("flavor_id", flavors, cascade=True, primary_key=True),
    _reference("service_profile_id", service_profiles, primary_key=True, index=True),
)

routers = _resource(
    "routers",
    _column("name", NAME),
    _column("admin_state_up", Boolean),
    # The first of its gateways.
    _column("gw_port_id", ID, null=True),
    _column("enable_snat", Boolean),
    _column("enable_default_route_ecmp", Boolean),
    _column("enable_default_route_bfd", Boolean),
    _column("routes", JSON),
    _column("availability_zone_hints", JSON),
    _reference("flavor_id", flavors, null=True, index=True),
)

# The chassis that may carry gateways, as SB last showed them.
gateway_hosts = sa.Table(
    "gateway_hosts",
    metadata,
    _column("chassis", NAME, primary_key=True),
    _column("host", NAME),
    _column("physnets", JSON),
    _column("zones", JSON),
)

drained_hosts = sa.Table("drained_hosts", metadata, _column("host", NAME, primary_key=True))

router_chassis = sa.Table(
    "router_chassis",
    metadata,
    _reference("router_id", routers, cascade=True, primary_key=True),
    _column("chassis", NAME, primary_key=True),
    _column("priority", Integer),
    # From 0, for the primary. Operators may choose any priorities.
    _column("position", Integer),
    sa.Index("ix_router_chassis_load", "chassis", "position"),
)

topologies = sa.Table(
    "topologies",
    metadata,
    _column("project_id", NAME, primary_key=True),
    _reference("network_id", networks, cascade=True, index=True),
    _column("router_id", ID),
)

ports = _resource(
    "ports",
    _column("name", NAME, index=True),
    _reference("network_id", networks),
    _column("mac_address", MAC, index=True),
    _column("admin_state_up", Boolean),
    _column("status", WORD),
    _column("device_id", NAME, index=True),
    _column("device_owner", NAME),
    # Clients can write `device_id`; only a router sets this, on its interfaces and gateways.
    _reference("router_id", routers, null=True, index=True),
    _column("port_security_enabled", Boolean),
    _column("extra_dhcp_opts", JSON),
    # Such a port has DHCP rows of its own, which follow its subnets.
    _column("has_dhcp_opts", Boolean),
    _column("host", NAME, index=True),
    _column("vnic_type", WORD),
    _column("profile", JSON),
    _column("vif_type", WORD),
    _column("vif_details", JSON),
    # The chassis that the binding chose, or why it chose none.
    _column("chassis", NAME, null=True),
    _column("binding_refusal", text(1024), null=True),
    # The host on which the port was last announced to be up.
    _column("up_on_host", NAME, null=True),
    _column("bound_at", Double, null=True),
    _column("up_at", Double, null=True),
    sa.UniqueConstraint("network_id", "mac_address"),
    # These find the few special ports of a large network.
    sa.Index("ix_ports_network_routers", "network_id", "router_id"),
    sa.Index("ix_ports_network_owners", "network_id", "device_owner"),
)

port_addresses = sa.Table(
    "port_addresses",
    metadata,
    _reference("subnet_id", subnets, primary_key=True),
    _column("ip_address", ADDRESS, primary_key=True, index=True),
    _reference("port_id", ports, index=True),
)

port_security_groups = sa.Table(
    "port_security_groups",
    metadata,
    _reference("port_id", ports, cascade=True, primary_key=True),
    _reference("security_group_id", security_groups, primary_key=True, index=True),
)

address_pairs = sa.Table(
    "address_pairs",
    metadata,
    _reference("port_id", ports, cascade=True, primary_key=True),
    _column("mac_address", MAC, primary_key=True),
    _column("ip_address", ADDRESS, primary_key=True),
)

provisioning_blocks = sa.Table(
    "provisioning_blocks",
    metadata,
    _reference("port_id", ports, cascade=True, primary_key=True),
    _column("entity", WORD, primary_key=True),
)

floatingips = _resource(
    "floatingips",
    _reference("floating_network_id", networks, index=True),
    _reference("floating_port_id", ports, unique=True),
    _column("floating_ip_address", ADDRESS, index=True),
    _reference("port_id", ports, null=True),
    _column("fixed_ip_address", ADDRESS, null=True),
    _reference("router_id", routers, null=True, index=True),
    # Since the association. From then on, the port's own host can answer for the address.
    _column("port_was_up", Boolean),
    sa.UniqueConstraint("port_id", "fixed_ip_address", "floating_network_id"),
)

port_forwardings = sa.Table(
    "port_forwardings",
    metadata,
    _column("id", ID, primary_key=True),
    _reference("floatingip_id", floatingips, index=True),
    _column("description", text(1024)),
    _column("protocol", WORD),
    _column("external_low", Integer),
    _column("external_high", Integer),
    _reference("internal_port_id", ports, index=True),
    _column("internal_ip_address", ADDRESS),
    _column("internal_low", Integer),
    _column("internal_high", Integer),
)

# Who else may use a resource. Exactly one of the references is set, and repeated in `object_id`.
grants = _owned(
    "grants",
    _column("object_type", WORD),
    _column("object_id", ID),
    _column("action", WORD),
    _column("target_project", NAME, index=True),
    _reference("network_id", networks, null=True, index=True),
    _reference("security_group_id", security_groups, null=True, index=True),
    _reference("address_scope_id", address_scopes, null=True, index=True),
    _reference("subnetpool_id", subnetpools, null=True, index=True),
    _reference("address_group_id", address_groups, null=True, index=True),
    sa.UniqueConstraint("object_id", "action", "target_project"),
)

quotas = sa.Table(
    "quotas",
    metadata,
    _column("project_id", NAME, primary_key=True),
    _column("resource", WORD, primary_key=True),
    _column("used", BigInteger),
    # Null: the configured default.
    _column("own_limit", BigInteger, null=True),
)

locks = sa.Table(
    "locks", metadata, _column("name", NAME, primary_key=True), _column("turn", BigInteger)
)

# One row for each key, kept after its resource is gone.
generations = sa.Table(
    "generations",
    metadata,
    _column("name", text(128), primary_key=True),
    _column("wanted", BigInteger),
    _column("applied", BigInteger),
    # Null exactly when `applied` has caught up.
    _column("pending_since", Double, null=True, index=True),
    # Since when it has been a tombstone.
    _column("gone_since", Double, null=True, index=True),
    # Since when NB has been known to hold a later state of it than SQL does.
    _column("frozen_since", Double, null=True, index=True),
)

# One row. See `ovn/lineage.py`.
lineage = sa.Table(
    "lineage",
    metadata,
    _column("id", ID, primary_key=True),
    _column("clock", BigInteger),
    _column("examined", NAME, null=True),
)

# The running workers. See `cluster/ring.py`.
nodes = sa.Table(
    "nodes",
    metadata,
    _column("id", ID, primary_key=True),
    _column("host", NAME),
    _column("pid", Integer),
    _column("roles", JSON),
    _column("beat_at", Double),
)

outbox = sa.Table(
    "outbox",
    metadata,
    _column("id", SERIAL, primary_key=True, autoincrement=True),
    _column("peer", WORD),
    # Messages with the same subject leave in order.
    _column("subject", NAME, index=True),
    _column("body", JSON),
    _column("created_at", Double),
    _column("attempts", Integer),
    # The end of a sender's lease, or of the pause after a failure.
    _column("held_until", Double),
    _column("holder", ID, null=True, index=True),
)

published_settings = sa.Table(
    "published_settings",
    metadata,
    _column("name", WORD, primary_key=True),
    _column("projection_version", Integer),
    _column("saved_at", Double),
    _column("body", JSON),
)


def address_order(row: Any) -> tuple[bool, str]:
    """The order in which a port's addresses are shown and written: IPv4 first."""
    return ":" in row.ip_address, row.ip_address
