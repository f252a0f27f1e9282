"""Traffic counts and metering labels."""

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "port_traffic",
        sa.Column("id", text(36), nullable=False),
        sa.Column("ingress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("ingress_packets", sa.BigInteger(), nullable=False),
        sa.Column("egress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("egress_packets", sa.BigInteger(), nullable=False),
        sa.Column("recent", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_port_traffic"),
        sa.ForeignKeyConstraint(
            ["id"], ["ports.id"], name="fk_port_traffic_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "floatingip_traffic",
        sa.Column("id", text(36), nullable=False),
        sa.Column("ingress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("ingress_packets", sa.BigInteger(), nullable=False),
        sa.Column("egress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("egress_packets", sa.BigInteger(), nullable=False),
        sa.Column("recent", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_floatingip_traffic"),
        sa.ForeignKeyConstraint(
            ["id"], ["floatingips.id"], name="fk_floatingip_traffic_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "router_traffic",
        sa.Column("id", text(36), nullable=False),
        sa.Column("ingress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("ingress_packets", sa.BigInteger(), nullable=False),
        sa.Column("egress_bytes", sa.BigInteger(), nullable=False),
        sa.Column("egress_packets", sa.BigInteger(), nullable=False),
        sa.Column("recent", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_router_traffic"),
        sa.ForeignKeyConstraint(
            ["id"], ["routers.id"], name="fk_router_traffic_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "traffic_hosts",
        sa.Column("id", text(255), nullable=False),
        sa.Column("batch_id", text(36), nullable=False),
        sa.Column("collected_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_traffic_hosts"),
    )
    op.create_table(
        "metering_labels",
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("description", text(1024), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_metering_labels"),
    )
    op.create_index("ix_metering_labels_project_id", "metering_labels", ["project_id"])
    op.create_index("ix_metering_labels_shared", "metering_labels", ["shared"])
    op.create_table(
        "metering_label_rules",
        sa.Column("id", text(36), nullable=False),
        sa.Column("metering_label_id", text(36), nullable=False),
        sa.Column("direction", text(64), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("remote_ip_prefix", text(43)),
        sa.Column("source_ip_prefix", text(43)),
        sa.Column("destination_ip_prefix", text(43)),
        sa.PrimaryKeyConstraint("id", name="pk_metering_label_rules"),
        sa.ForeignKeyConstraint(
            ["metering_label_id"],
            ["metering_labels.id"],
            name="fk_metering_label_rules_metering_label_id",
        ),
    )
    op.create_index(
        "ix_metering_label_rules_metering_label_id", "metering_label_rules", ["metering_label_id"]
    )
