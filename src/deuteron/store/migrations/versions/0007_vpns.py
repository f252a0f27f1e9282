"""Adds VPNs."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "ike_policies",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("auth_algorithm", text(64), nullable=False),
        sa.Column("encryption_algorithm", text(64), nullable=False),
        sa.Column("pfs", text(64), nullable=False),
        sa.Column("lifetime", sa.JSON(), nullable=False),
        sa.Column("phase1_negotiation_mode", text(64), nullable=False),
        sa.Column("ike_version", text(64), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ike_policies"),
    )
    op.create_index("ix_ike_policies_project_id", "ike_policies", ["project_id"])
    op.create_table(
        "ipsec_policies",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("auth_algorithm", text(64), nullable=False),
        sa.Column("encryption_algorithm", text(64), nullable=False),
        sa.Column("pfs", text(64), nullable=False),
        sa.Column("lifetime", sa.JSON(), nullable=False),
        sa.Column("transform_protocol", text(64), nullable=False),
        sa.Column("encapsulation_mode", text(64), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_ipsec_policies"),
    )
    op.create_index("ix_ipsec_policies_project_id", "ipsec_policies", ["project_id"])
    op.create_table(
        "vpn_endpoint_groups",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("type", text(64), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_vpn_endpoint_groups"),
    )
    op.create_index("ix_vpn_endpoint_groups_project_id", "vpn_endpoint_groups", ["project_id"])
    op.create_table(
        "vpn_endpoints",
        sa.Column("group_id", text(36), nullable=False),
        sa.Column("endpoint", text(255), nullable=False),
        sa.PrimaryKeyConstraint("group_id", "endpoint", name="pk_vpn_endpoints"),
        sa.ForeignKeyConstraint(
            ["group_id"],
            ["vpn_endpoint_groups.id"],
            name="fk_vpn_endpoints_group_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_vpn_endpoints_endpoint", "vpn_endpoints", ["endpoint"])
    op.create_table(
        "vpn_agents",
        sa.Column("id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("chassis", text(255), nullable=False),
        sa.Column("physnets", sa.JSON(), nullable=False),
        sa.Column("zones", sa.JSON(), nullable=False),
        sa.Column("vif_details", sa.JSON(), nullable=False),
        sa.Column("public_key", text(64)),
        sa.Column("is_alive", sa.Boolean(), nullable=False),
        sa.Column("is_lost", sa.Boolean(), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_vpn_agents"),
    )
    op.create_table(
        "vpn_gateways",
        sa.Column("router_id", text(36), nullable=False),
        sa.Column("gateway_port_id", text(36), nullable=False),
        sa.Column("transit_port_id", text(36), nullable=False),
        sa.Column("transit_subnet_id", text(36), nullable=False),
        sa.Column("agent_id", text(36)),
        sa.Column("private_key", text(64), nullable=False),
        sa.PrimaryKeyConstraint("router_id", name="pk_vpn_gateways"),
        sa.ForeignKeyConstraint(
            ["gateway_port_id"], ["ports.id"], name="fk_vpn_gateways_gateway_port_id"
        ),
        sa.ForeignKeyConstraint(["router_id"], ["routers.id"], name="fk_vpn_gateways_router_id"),
        sa.ForeignKeyConstraint(
            ["transit_port_id"], ["ports.id"], name="fk_vpn_gateways_transit_port_id"
        ),
        sa.ForeignKeyConstraint(
            ["transit_subnet_id"], ["subnets.id"], name="fk_vpn_gateways_transit_subnet_id"
        ),
        sa.UniqueConstraint("gateway_port_id", name="uq_vpn_gateways_gateway_port_id"),
        sa.UniqueConstraint("transit_port_id", name="uq_vpn_gateways_transit_port_id"),
        sa.UniqueConstraint("transit_subnet_id", name="uq_vpn_gateways_transit_subnet_id"),
    )
    op.create_index("ix_vpn_gateways_agent_id", "vpn_gateways", ["agent_id"])
    op.create_table(
        "vpn_services",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("router_id", text(36), nullable=False),
        sa.Column("subnet_id", text(36)),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("status", text(64), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_vpn_services"),
        sa.ForeignKeyConstraint(["router_id"], ["routers.id"], name="fk_vpn_services_router_id"),
        sa.ForeignKeyConstraint(["subnet_id"], ["subnets.id"], name="fk_vpn_services_subnet_id"),
    )
    op.create_index("ix_vpn_services_project_id", "vpn_services", ["project_id"])
    op.create_index("ix_vpn_services_router_id", "vpn_services", ["router_id"])
    op.create_index("ix_vpn_services_subnet_id", "vpn_services", ["subnet_id"])
    op.create_table(
        "vpn_connections",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(255), nullable=False),
        sa.Column("vpnservice_id", text(36), nullable=False),
        sa.Column("ikepolicy_id", text(36), nullable=False),
        sa.Column("ipsecpolicy_id", text(36), nullable=False),
        sa.Column("local_ep_group_id", text(36)),
        sa.Column("peer_ep_group_id", text(36)),
        sa.Column("peer_cidrs", sa.JSON(), nullable=False),
        sa.Column("peer_address", text(255), nullable=False),
        sa.Column("peer_id", text(255), nullable=False),
        sa.Column("local_id", text(255)),
        sa.Column("psk", text(255), nullable=False),
        sa.Column("initiator", text(64), nullable=False),
        sa.Column("mtu", sa.Integer(), nullable=False),
        sa.Column("dpd", sa.JSON(), nullable=False),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("status", text(64), nullable=False),
        sa.Column("tunnel_state", text(64)),
        sa.PrimaryKeyConstraint("id", name="pk_vpn_connections"),
        sa.ForeignKeyConstraint(
            ["ikepolicy_id"], ["ike_policies.id"], name="fk_vpn_connections_ikepolicy_id"
        ),
        sa.ForeignKeyConstraint(
            ["ipsecpolicy_id"], ["ipsec_policies.id"], name="fk_vpn_connections_ipsecpolicy_id"
        ),
        sa.ForeignKeyConstraint(
            ["local_ep_group_id"],
            ["vpn_endpoint_groups.id"],
            name="fk_vpn_connections_local_ep_group_id",
        ),
        sa.ForeignKeyConstraint(
            ["peer_ep_group_id"],
            ["vpn_endpoint_groups.id"],
            name="fk_vpn_connections_peer_ep_group_id",
        ),
        sa.ForeignKeyConstraint(
            ["vpnservice_id"], ["vpn_services.id"], name="fk_vpn_connections_vpnservice_id"
        ),
    )
    op.create_index("ix_vpn_connections_ikepolicy_id", "vpn_connections", ["ikepolicy_id"])
    op.create_index("ix_vpn_connections_ipsecpolicy_id", "vpn_connections", ["ipsecpolicy_id"])
    op.create_index(
        "ix_vpn_connections_local_ep_group_id", "vpn_connections", ["local_ep_group_id"]
    )
    op.create_index("ix_vpn_connections_peer_ep_group_id", "vpn_connections", ["peer_ep_group_id"])
    op.create_index("ix_vpn_connections_project_id", "vpn_connections", ["project_id"])
    op.create_index("ix_vpn_connections_vpnservice_id", "vpn_connections", ["vpnservice_id"])
