"""Adds BGP speakers."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "bgp_speakers",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("local_as", sa.BigInteger(), nullable=False),
        sa.Column("ip_version", sa.Integer(), nullable=False),
        sa.Column("advertise_floating_ip_host_routes", sa.Boolean(), nullable=False),
        sa.Column("advertise_tenant_networks", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_bgp_speakers"),
    )
    op.create_index("ix_bgp_speakers_project_id", "bgp_speakers", ["project_id"])
    op.create_table(
        "bgp_peers",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("peer_ip", text(43), nullable=False),
        sa.Column("remote_as", sa.BigInteger(), nullable=False),
        sa.Column("auth_type", text(64), nullable=False),
        sa.Column("password", text(255)),
        sa.PrimaryKeyConstraint("id", name="pk_bgp_peers"),
    )
    op.create_index("ix_bgp_peers_project_id", "bgp_peers", ["project_id"])
    op.create_table(
        "bgp_speaker_peers",
        sa.Column("speaker_id", text(36), nullable=False),
        sa.Column("peer_id", text(36), nullable=False),
        sa.PrimaryKeyConstraint("speaker_id", "peer_id", name="pk_bgp_speaker_peers"),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["bgp_peers.id"], name="fk_bgp_speaker_peers_peer_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["speaker_id"],
            ["bgp_speakers.id"],
            name="fk_bgp_speaker_peers_speaker_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_bgp_speaker_peers_peer_id", "bgp_speaker_peers", ["peer_id"])
    op.create_table(
        "bgp_speaker_networks",
        sa.Column("speaker_id", text(36), nullable=False),
        sa.Column("network_id", text(36), nullable=False),
        sa.PrimaryKeyConstraint("speaker_id", "network_id", name="pk_bgp_speaker_networks"),
        sa.ForeignKeyConstraint(
            ["network_id"],
            ["networks.id"],
            name="fk_bgp_speaker_networks_network_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["speaker_id"],
            ["bgp_speakers.id"],
            name="fk_bgp_speaker_networks_speaker_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_bgp_speaker_networks_network_id", "bgp_speaker_networks", ["network_id"])
    op.create_table(
        "bgp_agents",
        sa.Column("id", text(36), nullable=False),
        sa.Column("host", text(255), nullable=False),
        sa.Column("configurations", sa.JSON(), nullable=False),
        sa.Column("description", text(255)),
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.Column("speaker_id", text(36)),
        sa.PrimaryKeyConstraint("id", name="pk_bgp_agents"),
        sa.ForeignKeyConstraint(
            ["speaker_id"], ["bgp_speakers.id"], name="fk_bgp_agents_speaker_id"
        ),
        sa.UniqueConstraint("host", name="uq_bgp_agents_host"),
    )
    op.create_index("ix_bgp_agents_speaker_id", "bgp_agents", ["speaker_id"])
