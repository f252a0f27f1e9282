"""The first tables, and the rules that new security groups start with."""

import uuid

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import SERIAL, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "address_groups",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("addresses", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_address_groups"),
    )
    op.create_index("ix_address_groups_project_id", "address_groups", ["project_id"])
    op.create_table(
        "address_scopes",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("ip_version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_address_scopes"),
    )
    op.create_index("ix_address_scopes_project_id", "address_scopes", ["project_id"])
    op.create_table(
        "adopted",
        sa.Column("collection", text(64), nullable=False),
        sa.Column("id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("digests", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("collection", "id", name="pk_adopted"),
    )
    op.create_table(
        "drained_hosts",
        sa.Column("host", text(255), nullable=False),
        sa.PrimaryKeyConstraint("host", name="pk_drained_hosts"),
    )
    op.create_table(
        "flavors",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(1024), nullable=True),
        sa.Column("service_type", text(64), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_flavors"),
    )
    op.create_table(
        "gateway_hosts",
        sa.Column("chassis", text(255), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("physnets", sa.JSON(), nullable=False),
        sa.Column("zones", sa.JSON(), nullable=False),
        sa.Column("is_gateway", sa.Boolean(), nullable=False),
        sa.Column("is_for_external_ports", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("chassis", name="pk_gateway_hosts"),
    )
    op.create_table(
        "generations",
        sa.Column("name", text(128), nullable=False),
        sa.Column("wanted", sa.BigInteger(), nullable=False),
        sa.Column("applied", sa.BigInteger(), nullable=False),
        sa.Column("applied_at", sa.Double(), nullable=True),
        sa.Column("pending_since", sa.Double(), nullable=True),
        sa.Column("gone_since", sa.Double(), nullable=True),
        sa.Column("frozen_since", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("name", name="pk_generations"),
    )
    op.create_index("ix_generations_frozen_since", "generations", ["frozen_since"])
    op.create_index("ix_generations_gone_since", "generations", ["gone_since"])
    op.create_index("ix_generations_pending_since", "generations", ["pending_since"])
    lineage = op.create_table(
        "lineage",
        sa.Column("id", text(36), nullable=False),
        sa.Column("clock", sa.BigInteger(), nullable=False),
        sa.Column("examined", text(255), nullable=True),
        sa.Column("inheritance", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_lineage"),
    )
    op.create_table(
        "locks",
        sa.Column("name", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_locks"),
    )
    op.create_table(
        "nic_agents",
        sa.Column("id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("configurations", sa.JSON(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_nic_agents"),
        sa.UniqueConstraint("host", name="uq_nic_agents_host"),
    )
    op.create_table(
        "nodes",
        sa.Column("id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("beat_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_nodes"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", SERIAL, autoincrement=True, nullable=False),
        sa.Column("peer", text(64), nullable=False),
        sa.Column("subject", text(255), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("holder", text(36), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_outbox"),
    )
    op.create_index("ix_outbox_holder", "outbox", ["holder"])
    op.create_index("ix_outbox_subject", "outbox", ["subject"])
    op.create_table(
        "published_names",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("zone", text(1024), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("addresses", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_published_names"),
    )
    op.create_table(
        "published_settings",
        sa.Column("name", text(64), nullable=False),
        sa.Column("projection_version", sa.Integer(), nullable=False),
        sa.Column("saved_at", sa.Double(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_published_settings"),
    )
    op.create_table(
        "qos_policies",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("default_of", text(255), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_qos_policies"),
        sa.UniqueConstraint("default_of", name="uq_qos_policies_default_of"),
    )
    op.create_index("ix_qos_policies_project_id", "qos_policies", ["project_id"])
    op.create_table(
        "quotas",
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("resource", text(64), nullable=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.Column("own_limit", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("project_id", "resource", name="pk_quotas"),
    )
    op.create_table(
        "reported_providers",
        sa.Column("id", text(36), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("source", text(255), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reported_providers"),
    )
    templates = op.create_table(
        "rule_templates",
        sa.Column("id", text(36), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("direction", text(64), nullable=False),
        sa.Column("ethertype", text(64), nullable=False),
        sa.Column("protocol", text(64), nullable=True),
        sa.Column("port_range_min", sa.Integer(), nullable=True),
        sa.Column("port_range_max", sa.Integer(), nullable=True),
        sa.Column("remote_ip_prefix", text(43), nullable=True),
        sa.Column("remote_group_id", text(36), nullable=True),
        sa.Column("remote_address_group_id", text(36), nullable=True),
        sa.Column("used_in_default_sg", sa.Boolean(), nullable=False),
        sa.Column("used_in_non_default_sg", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_rule_templates"),
    )
    op.create_table(
        "security_groups",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("stateful", sa.Boolean(), nullable=False),
        sa.Column("default_of", text(255), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_security_groups"),
        sa.UniqueConstraint("default_of", name="uq_security_groups_default_of"),
    )
    op.create_index("ix_security_groups_project_id", "security_groups", ["project_id"])
    op.create_table(
        "segment_ranges",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("network_type", text(64), nullable=False),
        sa.Column("physical_network", text(64), nullable=False),
        sa.Column("minimum", sa.Integer(), nullable=False),
        sa.Column("maximum", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_segment_ranges"),
    )
    op.create_index("ix_segment_ranges_project_id", "segment_ranges", ["project_id"])
    op.create_table(
        "service_profiles",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(1024), nullable=True),
        sa.Column("driver", text(1024), nullable=False),
        sa.Column("metainfo", text(4096), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_service_profiles"),
    )
    op.create_table(
        "statefulness",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("stateful", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_statefulness"),
        sa.UniqueConstraint("project_id", name="uq_statefulness_project_id"),
    )
    op.create_index("ix_statefulness_project_id", "statefulness", ["project_id"])
    op.create_table(
        "trunks",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("status", text(64), nullable=False),
        sa.Column("port_id", text(36), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_trunks"),
        sa.UniqueConstraint("port_id", name="uq_trunks_port_id"),
    )
    op.create_index("ix_trunks_project_id", "trunks", ["project_id"])
    op.create_table(
        "flavor_profiles",
        sa.Column("flavor_id", text(36), nullable=False),
        sa.Column("service_profile_id", text(36), nullable=False),
        sa.ForeignKeyConstraint(
            ["flavor_id"], ["flavors.id"], name="fk_flavor_profiles_flavor_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["service_profile_id"],
            ["service_profiles.id"],
            name="fk_flavor_profiles_service_profile_id",
        ),
        sa.PrimaryKeyConstraint("flavor_id", "service_profile_id", name="pk_flavor_profiles"),
    )
    op.create_index(
        "ix_flavor_profiles_service_profile_id", "flavor_profiles", ["service_profile_id"]
    )
    op.create_table(
        "networks",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("mtu", sa.Integer(), nullable=False),
        sa.Column("port_security_enabled", sa.Boolean(), nullable=False),
        sa.Column("external", sa.Boolean(), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("availability_zone_hints", sa.JSON(), nullable=False),
        sa.Column("vlan_transparent", sa.Boolean(), nullable=False),
        sa.Column("qinq", sa.Boolean(), nullable=False),
        sa.Column("pvlan", sa.Boolean(), nullable=False),
        sa.Column("dns_domain", text(255), nullable=False),
        sa.Column("qos_policy_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"], ["qos_policies.id"], name="fk_networks_qos_policy_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_networks"),
    )
    op.create_index("ix_networks_name", "networks", ["name"])
    op.create_index("ix_networks_project_id", "networks", ["project_id"])
    op.create_index("ix_networks_qos_policy_id", "networks", ["qos_policy_id"])
    op.create_table(
        "qos_policies_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["qos_policies.id"],
            name="fk_qos_policies_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_qos_policies_tags"),
    )
    op.create_index("ix_qos_policies_tags_tag", "qos_policies_tags", ["tag"])
    op.create_table(
        "qos_rules",
        sa.Column("id", text(36), nullable=False),
        sa.Column("qos_policy_id", text(36), nullable=False),
        sa.Column("type", text(64), nullable=False),
        sa.Column("direction", text(64), nullable=False),
        sa.Column("rate", sa.Integer(), nullable=True),
        sa.Column("burst", sa.Integer(), nullable=True),
        sa.Column("dscp_mark", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"],
            ["qos_policies.id"],
            name="fk_qos_rules_qos_policy_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_qos_rules"),
        sa.UniqueConstraint(
            "qos_policy_id", "type", "direction", name="uq_qos_rules_qos_policy_id"
        ),
    )
    op.create_table(
        "routers",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("gw_port_id", text(36), nullable=True),
        sa.Column("enable_snat", sa.Boolean(), nullable=False),
        sa.Column("enable_default_route_ecmp", sa.Boolean(), nullable=False),
        sa.Column("enable_default_route_bfd", sa.Boolean(), nullable=False),
        sa.Column("routes", sa.JSON(), nullable=False),
        sa.Column("availability_zone_hints", sa.JSON(), nullable=False),
        sa.Column("flavor_id", text(36), nullable=True),
        sa.Column("qos_policy_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(["flavor_id"], ["flavors.id"], name="fk_routers_flavor_id"),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"], ["qos_policies.id"], name="fk_routers_qos_policy_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_routers"),
    )
    op.create_index("ix_routers_flavor_id", "routers", ["flavor_id"])
    op.create_index("ix_routers_project_id", "routers", ["project_id"])
    op.create_index("ix_routers_qos_policy_id", "routers", ["qos_policy_id"])
    op.create_table(
        "security_group_rules",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("security_group_id", text(36), nullable=False),
        sa.Column("direction", text(64), nullable=False),
        sa.Column("ethertype", text(64), nullable=False),
        sa.Column("protocol", text(64), nullable=True),
        sa.Column("port_range_min", sa.Integer(), nullable=True),
        sa.Column("port_range_max", sa.Integer(), nullable=True),
        sa.Column("remote_ip_prefix", text(43), nullable=True),
        sa.Column("normalized_cidr", text(43), nullable=True),
        sa.Column("remote_group_id", text(36), nullable=True),
        sa.Column("remote_address_group_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(
            ["remote_address_group_id"],
            ["address_groups.id"],
            name="fk_security_group_rules_remote_address_group_id",
        ),
        sa.ForeignKeyConstraint(
            ["remote_group_id"],
            ["security_groups.id"],
            name="fk_security_group_rules_remote_group_id",
        ),
        sa.ForeignKeyConstraint(
            ["security_group_id"],
            ["security_groups.id"],
            name="fk_security_group_rules_security_group_id",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_security_group_rules"),
    )
    op.create_index("ix_security_group_rules_project_id", "security_group_rules", ["project_id"])
    op.create_index(
        "ix_security_group_rules_remote_address_group_id",
        "security_group_rules",
        ["remote_address_group_id"],
    )
    op.create_index(
        "ix_security_group_rules_remote_group_id", "security_group_rules", ["remote_group_id"]
    )
    op.create_index(
        "ix_security_group_rules_security_group_id", "security_group_rules", ["security_group_id"]
    )
    op.create_table(
        "security_groups_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["security_groups.id"],
            name="fk_security_groups_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_security_groups_tags"),
    )
    op.create_index("ix_security_groups_tags_tag", "security_groups_tags", ["tag"])
    op.create_table(
        "segment_ranges_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["segment_ranges.id"],
            name="fk_segment_ranges_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_segment_ranges_tags"),
    )
    op.create_index("ix_segment_ranges_tags_tag", "segment_ranges_tags", ["tag"])
    op.create_table(
        "subnetpools",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("ip_version", sa.Integer(), nullable=False),
        sa.Column("prefixes", sa.JSON(), nullable=False),
        sa.Column("default_prefixlen", sa.Integer(), nullable=False),
        sa.Column("min_prefixlen", sa.Integer(), nullable=False),
        sa.Column("max_prefixlen", sa.Integer(), nullable=False),
        sa.Column("default_quota", sa.Integer(), nullable=True),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("default_for", sa.Integer(), nullable=True),
        sa.Column("address_scope_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(
            ["address_scope_id"], ["address_scopes.id"], name="fk_subnetpools_address_scope_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_subnetpools"),
        sa.UniqueConstraint("default_for", name="uq_subnetpools_default_for"),
    )
    op.create_index("ix_subnetpools_address_scope_id", "subnetpools", ["address_scope_id"])
    op.create_index("ix_subnetpools_project_id", "subnetpools", ["project_id"])
    op.create_table(
        "trunks_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["trunks.id"], name="fk_trunks_tags_resource_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_trunks_tags"),
    )
    op.create_index("ix_trunks_tags_tag", "trunks_tags", ["tag"])
    op.create_table(
        "grants",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("object_type", text(64), nullable=False),
        sa.Column("object_id", text(36), nullable=False),
        sa.Column("action", text(64), nullable=False),
        sa.Column("target_project", text(255), nullable=False),
        sa.Column("network_id", text(36), nullable=True),
        sa.Column("security_group_id", text(36), nullable=True),
        sa.Column("address_scope_id", text(36), nullable=True),
        sa.Column("subnetpool_id", text(36), nullable=True),
        sa.Column("address_group_id", text(36), nullable=True),
        sa.Column("qos_policy_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(
            ["address_group_id"], ["address_groups.id"], name="fk_grants_address_group_id"
        ),
        sa.ForeignKeyConstraint(
            ["address_scope_id"], ["address_scopes.id"], name="fk_grants_address_scope_id"
        ),
        sa.ForeignKeyConstraint(["network_id"], ["networks.id"], name="fk_grants_network_id"),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"], ["qos_policies.id"], name="fk_grants_qos_policy_id"
        ),
        sa.ForeignKeyConstraint(
            ["security_group_id"], ["security_groups.id"], name="fk_grants_security_group_id"
        ),
        sa.ForeignKeyConstraint(
            ["subnetpool_id"], ["subnetpools.id"], name="fk_grants_subnetpool_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_grants"),
        sa.UniqueConstraint("object_id", "action", "target_project", name="uq_grants_object_id"),
    )
    op.create_index("ix_grants_address_group_id", "grants", ["address_group_id"])
    op.create_index("ix_grants_address_scope_id", "grants", ["address_scope_id"])
    op.create_index("ix_grants_network_id", "grants", ["network_id"])
    op.create_index("ix_grants_project_id", "grants", ["project_id"])
    op.create_index("ix_grants_qos_policy_id", "grants", ["qos_policy_id"])
    op.create_index("ix_grants_security_group_id", "grants", ["security_group_id"])
    op.create_index("ix_grants_subnetpool_id", "grants", ["subnetpool_id"])
    op.create_index("ix_grants_target_project", "grants", ["target_project"])
    op.create_table(
        "inherited_chassis",
        sa.Column("id", text(36), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("chassis", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"],
            ["networks.id"],
            name="fk_inherited_chassis_network_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_inherited_chassis"),
    )
    op.create_index("ix_inherited_chassis_network_id", "inherited_chassis", ["network_id"])
    op.create_table(
        "networks_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["networks.id"],
            name="fk_networks_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_networks_tags"),
    )
    op.create_index("ix_networks_tags_tag", "networks_tags", ["tag"])
    op.create_table(
        "ports",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("mac_address", text(17), nullable=False),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("status", text(64), nullable=False),
        sa.Column("device_id", text(255), nullable=False),
        sa.Column("device_owner", text(255), nullable=False),
        sa.Column("router_id", text(36), nullable=True),
        sa.Column("port_security_enabled", sa.Boolean(), nullable=False),
        sa.Column("extra_dhcp_opts", sa.JSON(), nullable=False),
        sa.Column("has_dhcp_opts", sa.Boolean(), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("vnic_type", text(64), nullable=False),
        sa.Column("profile", sa.JSON(), nullable=False),
        sa.Column("vif_type", text(64), nullable=False),
        sa.Column("vif_details", sa.JSON(), nullable=False),
        sa.Column("chassis", text(255), nullable=True),
        sa.Column("binding_refusal", text(1024), nullable=True),
        sa.Column("up_on_host", text(255), nullable=True),
        sa.Column("bound_at", sa.Double(), nullable=True),
        sa.Column("up_at", sa.Double(), nullable=True),
        sa.Column("nova_objection", text(255), nullable=True),
        sa.Column("nova_asked_at", sa.Double(), nullable=True),
        sa.Column("segment_id", text(36), nullable=True),
        sa.Column("card_host", text(255), nullable=True),
        sa.Column("migrating_to", text(255), nullable=True),
        sa.Column("ready_on_host", text(255), nullable=True),
        sa.Column("is_external", sa.Boolean(), nullable=False),
        sa.Column("trunk_id", text(36), nullable=True),
        sa.Column("trunk_tag", sa.Integer(), nullable=True),
        sa.Column("qos_policy_id", text(36), nullable=True),
        sa.Column("ip_allocation", text(64), nullable=False),
        sa.Column("dns_name", text(255), nullable=False),
        sa.Column("dns_domain", text(255), nullable=False),
        sa.Column("pvlan_type", text(64), nullable=True),
        sa.Column("pvlan_community", text(255), nullable=True),
        sa.Column("device_profile", text(255), nullable=True),
        sa.Column("hardware_offload_type", text(64), nullable=True),
        sa.Column("numa_affinity_policy", text(64), nullable=True),
        sa.Column("trusted", sa.Boolean(), nullable=True),
        sa.Column("propagate_uplink_status", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["network_id"], ["networks.id"], name="fk_ports_network_id"),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"], ["qos_policies.id"], name="fk_ports_qos_policy_id"
        ),
        sa.ForeignKeyConstraint(["router_id"], ["routers.id"], name="fk_ports_router_id"),
        sa.ForeignKeyConstraint(["trunk_id"], ["trunks.id"], name="fk_ports_trunk_id"),
        sa.PrimaryKeyConstraint("id", name="pk_ports"),
        sa.UniqueConstraint("network_id", "mac_address", name="uq_ports_network_id"),
        sa.UniqueConstraint("trunk_id", "trunk_tag", name="uq_ports_trunk_id"),
    )
    op.create_index("ix_ports_device_id", "ports", ["device_id"])
    op.create_index("ix_ports_host", "ports", ["host"])
    op.create_index("ix_ports_mac_address", "ports", ["mac_address"])
    op.create_index("ix_ports_migrating_to", "ports", ["migrating_to"])
    op.create_index("ix_ports_name", "ports", ["name"])
    op.create_index("ix_ports_network_externals", "ports", ["network_id", "is_external"])
    op.create_index("ix_ports_network_owners", "ports", ["network_id", "device_owner"])
    op.create_index("ix_ports_network_routers", "ports", ["network_id", "router_id"])
    op.create_index("ix_ports_project_id", "ports", ["project_id"])
    op.create_index("ix_ports_qos_policy_id", "ports", ["qos_policy_id"])
    op.create_index("ix_ports_router_id", "ports", ["router_id"])
    op.create_table(
        "router_chassis",
        sa.Column("router_id", text(36), nullable=False),
        sa.Column("chassis", text(255), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["router_id"], ["routers.id"], name="fk_router_chassis_router_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("router_id", "chassis", name="pk_router_chassis"),
    )
    op.create_index("ix_router_chassis_load", "router_chassis", ["chassis", "position"])
    op.create_table(
        "routers_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["routers.id"], name="fk_routers_tags_resource_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_routers_tags"),
    )
    op.create_index("ix_routers_tags_tag", "routers_tags", ["tag"])
    op.create_table(
        "segments",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=True),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("network_type", text(64), nullable=False),
        sa.Column("physical_network", text(64), nullable=True),
        sa.Column("segmentation_id", sa.Integer(), nullable=True),
        sa.Column("claim", text(255), nullable=True),
        sa.ForeignKeyConstraint(["network_id"], ["networks.id"], name="fk_segments_network_id"),
        sa.PrimaryKeyConstraint("id", name="pk_segments"),
        sa.UniqueConstraint("claim", name="uq_segments_claim"),
    )
    op.create_index("ix_segments_network_id", "segments", ["network_id"])
    op.create_index("ix_segments_project_id", "segments", ["project_id"])
    op.create_table(
        "subnetpools_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["subnetpools.id"],
            name="fk_subnetpools_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_subnetpools_tags"),
    )
    op.create_index("ix_subnetpools_tags_tag", "subnetpools_tags", ["tag"])
    op.create_table(
        "topologies",
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("router_id", text(36), nullable=False),
        sa.ForeignKeyConstraint(
            ["network_id"], ["networks.id"], name="fk_topologies_network_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", name="pk_topologies"),
    )
    op.create_index("ix_topologies_network_id", "topologies", ["network_id"])
    op.create_table(
        "address_pairs",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("mac_address", text(17), nullable=False),
        sa.Column("ip_address", text(43), nullable=False),
        sa.ForeignKeyConstraint(
            ["port_id"], ["ports.id"], name="fk_address_pairs_port_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("port_id", "mac_address", "ip_address", name="pk_address_pairs"),
    )
    op.create_index("ix_address_pairs_ip_address", "address_pairs", ["ip_address"])
    op.create_table(
        "floatingips",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("floating_network_id", text(36), nullable=False),
        sa.Column("floating_port_id", text(36), nullable=False),
        sa.Column("floating_ip_address", text(43), nullable=False),
        sa.Column("port_id", text(36), nullable=True),
        sa.Column("fixed_ip_address", text(43), nullable=True),
        sa.Column("router_id", text(36), nullable=True),
        sa.Column("port_was_up", sa.Boolean(), nullable=False),
        sa.Column("dns_name", text(255), nullable=False),
        sa.Column("dns_domain", text(255), nullable=False),
        sa.Column("qos_policy_id", text(36), nullable=True),
        sa.ForeignKeyConstraint(
            ["floating_network_id"], ["networks.id"], name="fk_floatingips_floating_network_id"
        ),
        sa.ForeignKeyConstraint(
            ["floating_port_id"], ["ports.id"], name="fk_floatingips_floating_port_id"
        ),
        sa.ForeignKeyConstraint(["port_id"], ["ports.id"], name="fk_floatingips_port_id"),
        sa.ForeignKeyConstraint(
            ["qos_policy_id"], ["qos_policies.id"], name="fk_floatingips_qos_policy_id"
        ),
        sa.ForeignKeyConstraint(["router_id"], ["routers.id"], name="fk_floatingips_router_id"),
        sa.PrimaryKeyConstraint("id", name="pk_floatingips"),
        sa.UniqueConstraint("floating_port_id", name="uq_floatingips_floating_port_id"),
        sa.UniqueConstraint(
            "port_id", "fixed_ip_address", "floating_network_id", name="uq_floatingips_port_id"
        ),
    )
    op.create_index("ix_floatingips_floating_ip_address", "floatingips", ["floating_ip_address"])
    op.create_index("ix_floatingips_floating_network_id", "floatingips", ["floating_network_id"])
    op.create_index("ix_floatingips_project_id", "floatingips", ["project_id"])
    op.create_index("ix_floatingips_qos_policy_id", "floatingips", ["qos_policy_id"])
    op.create_index("ix_floatingips_router_id", "floatingips", ["router_id"])
    op.create_table(
        "inactive_bindings",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("vnic_type", text(64), nullable=False),
        sa.Column("profile", sa.JSON(), nullable=False),
        sa.Column("vif_type", text(64), nullable=False),
        sa.Column("vif_details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["port_id"], ["ports.id"], name="fk_inactive_bindings_port_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("port_id", "host", name="pk_inactive_bindings"),
    )
    op.create_table(
        "logs",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("event", text(64), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("resource_id", text(36), nullable=True),
        sa.Column("target_id", text(36), nullable=True),
        sa.Column("is_cloud_wide", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["security_groups.id"], name="fk_logs_resource_id"
        ),
        sa.ForeignKeyConstraint(["target_id"], ["ports.id"], name="fk_logs_target_id"),
        sa.PrimaryKeyConstraint("id", name="pk_logs"),
    )
    op.create_index("ix_logs_project_id", "logs", ["project_id"])
    op.create_index("ix_logs_resource_id", "logs", ["resource_id"])
    op.create_index("ix_logs_target_id", "logs", ["target_id"])
    op.create_table(
        "port_security_groups",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("security_group_id", text(36), nullable=False),
        sa.ForeignKeyConstraint(
            ["port_id"], ["ports.id"], name="fk_port_security_groups_port_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["security_group_id"],
            ["security_groups.id"],
            name="fk_port_security_groups_security_group_id",
        ),
        sa.PrimaryKeyConstraint("port_id", "security_group_id", name="pk_port_security_groups"),
    )
    op.create_index(
        "ix_port_security_groups_security_group_id", "port_security_groups", ["security_group_id"]
    )
    op.create_table(
        "ports_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["ports.id"], name="fk_ports_tags_resource_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_ports_tags"),
    )
    op.create_index("ix_ports_tags_tag", "ports_tags", ["tag"])
    op.create_table(
        "provisioning_blocks",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("entity", text(64), nullable=False),
        sa.ForeignKeyConstraint(
            ["port_id"], ["ports.id"], name="fk_provisioning_blocks_port_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("port_id", "entity", name="pk_provisioning_blocks"),
    )
    op.create_table(
        "subnets",
        sa.Column("id", text(36), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("description", text(255), nullable=True),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.Column("subnetpool_id", text(36), nullable=True),
        sa.Column("ip_version", sa.Integer(), nullable=False),
        sa.Column("cidr", text(43), nullable=False),
        sa.Column("gateway_ip", text(43), nullable=True),
        sa.Column("enable_dhcp", sa.Boolean(), nullable=False),
        sa.Column("ipv6_ra_mode", text(64), nullable=True),
        sa.Column("ipv6_address_mode", text(64), nullable=True),
        sa.Column("allocation_pools", sa.JSON(), nullable=False),
        sa.Column("dns_nameservers", sa.JSON(), nullable=False),
        sa.Column("host_routes", sa.JSON(), nullable=False),
        sa.Column("service_types", sa.JSON(), nullable=False),
        sa.Column("segment_id", text(36), nullable=True),
        sa.Column("dns_publish_fixed_ip", sa.Boolean(), nullable=False),
        sa.Column("dhcp_mac", text(17), nullable=False),
        sa.Column("next_address", text(32), nullable=False),
        sa.ForeignKeyConstraint(["network_id"], ["networks.id"], name="fk_subnets_network_id"),
        sa.ForeignKeyConstraint(["segment_id"], ["segments.id"], name="fk_subnets_segment_id"),
        sa.ForeignKeyConstraint(
            ["subnetpool_id"], ["subnetpools.id"], name="fk_subnets_subnetpool_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_subnets"),
    )
    op.create_index("ix_subnets_network_id", "subnets", ["network_id"])
    op.create_index("ix_subnets_project_id", "subnets", ["project_id"])
    op.create_index("ix_subnets_segment_id", "subnets", ["segment_id"])
    op.create_index("ix_subnets_subnetpool_id", "subnets", ["subnetpool_id"])
    op.create_table(
        "floatingips_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["floatingips.id"],
            name="fk_floatingips_tags_resource_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_floatingips_tags"),
    )
    op.create_index("ix_floatingips_tags_tag", "floatingips_tags", ["tag"])
    op.create_table(
        "free_ranges",
        sa.Column("subnet_id", text(36), nullable=False),
        sa.Column("high", text(32), nullable=False),
        sa.Column("low", text(32), nullable=False),
        sa.ForeignKeyConstraint(
            ["subnet_id"], ["subnets.id"], name="fk_free_ranges_subnet_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("subnet_id", "high", name="pk_free_ranges"),
    )
    op.create_table(
        "port_addresses",
        sa.Column("subnet_id", text(36), nullable=False),
        sa.Column("ip_address", text(43), nullable=False),
        sa.Column("port_id", text(36), nullable=False),
        sa.ForeignKeyConstraint(["port_id"], ["ports.id"], name="fk_port_addresses_port_id"),
        sa.ForeignKeyConstraint(["subnet_id"], ["subnets.id"], name="fk_port_addresses_subnet_id"),
        sa.PrimaryKeyConstraint("subnet_id", "ip_address", name="pk_port_addresses"),
    )
    op.create_index("ix_port_addresses_ip_address", "port_addresses", ["ip_address"])
    op.create_index("ix_port_addresses_port_id", "port_addresses", ["port_id"])
    op.create_table(
        "port_forwardings",
        sa.Column("id", text(36), nullable=False),
        sa.Column("floatingip_id", text(36), nullable=False),
        sa.Column("description", text(1024), nullable=False),
        sa.Column("protocol", text(64), nullable=False),
        sa.Column("external_low", sa.Integer(), nullable=False),
        sa.Column("external_high", sa.Integer(), nullable=False),
        sa.Column("internal_port_id", text(36), nullable=False),
        sa.Column("internal_ip_address", text(43), nullable=False),
        sa.Column("internal_low", sa.Integer(), nullable=False),
        sa.Column("internal_high", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["floatingip_id"], ["floatingips.id"], name="fk_port_forwardings_floatingip_id"
        ),
        sa.ForeignKeyConstraint(
            ["internal_port_id"], ["ports.id"], name="fk_port_forwardings_internal_port_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_port_forwardings"),
    )
    op.create_index("ix_port_forwardings_floatingip_id", "port_forwardings", ["floatingip_id"])
    op.create_index(
        "ix_port_forwardings_internal_port_id", "port_forwardings", ["internal_port_id"]
    )
    op.create_table(
        "subnets_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"], ["subnets.id"], name="fk_subnets_tags_resource_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("resource_id", "tag", name="pk_subnets_tags"),
    )
    op.create_index("ix_subnets_tags_tag", "subnets_tags", ["tag"])
    op.bulk_insert(lineage, [{"id": str(uuid.uuid4()), "clock": 0}])
    op.bulk_insert(
        templates,
        [
            {
                "id": str(uuid.uuid4()),
                "description": f"Legacy default SG rule for {direction} traffic",
                "direction": direction,
                "ethertype": ethertype,
                "remote_group_id": remote,
                "used_in_default_sg": True,
                "used_in_non_default_sg": remote is None,
            }
            for ethertype in ("IPv4", "IPv6")
            for direction, remote in (("egress", None), ("ingress", "PARENT"))
        ],
    )
