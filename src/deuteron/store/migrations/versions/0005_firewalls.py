"""Adds firewall groups, policies and rules."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from deuteron.store.columns import text

revision = "0005"
down_revision = "0004"

_POLICY_COLUMNS = ("ingress_firewall_policy_id", "egress_firewall_policy_id")


def upgrade() -> None:
    _create_resource(
        "firewall_rules",
        sa.Column("action", text(64), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("ip_version", sa.Integer(), nullable=False),
        sa.Column("protocol", text(64)),
        sa.Column("source_ip_address", text(43)),
        sa.Column("destination_ip_address", text(43)),
        sa.Column("source_port", text(64)),
        sa.Column("destination_port", text(64)),
    )
    _create_resource("firewall_policies", sa.Column("audited", sa.Boolean(), nullable=False))
    _create_resource(
        "firewall_groups",
        sa.Column("admin_state_up", sa.Boolean(), nullable=False),
        *(sa.Column(column, text(36)) for column in _POLICY_COLUMNS),
        sa.Column("default_of", text(255)),
        sa.UniqueConstraint("default_of", name="uq_firewall_groups_default_of"),
        *(_key("firewall_groups", column, "firewall_policies") for column in _POLICY_COLUMNS),
    )
    op.create_table(
        "firewall_policy_entries",
        sa.Column("policy_id", text(36), nullable=False),
        sa.Column("rule_id", text(36), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("policy_id", "rule_id", name="pk_firewall_policy_entries"),
        _key("firewall_policy_entries", "policy_id", "firewall_policies", "CASCADE"),
        _key("firewall_policy_entries", "rule_id", "firewall_rules"),
    )
    op.create_table(
        "firewall_ports",
        sa.Column("port_id", text(36), nullable=False),
        sa.Column("group_id", text(36), nullable=False),
        sa.PrimaryKeyConstraint("port_id", name="pk_firewall_ports"),
        _key("firewall_ports", "port_id", "ports", "CASCADE"),
        _key("firewall_ports", "group_id", "firewall_groups"),
    )
    op.create_table(
        "firewall_second_tier",
        sa.Column("name", text(64), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_firewall_second_tier"),
    )
    for column in _POLICY_COLUMNS:
        _create_index("firewall_groups", column)
    _create_index("firewall_policy_entries", "rule_id")
    _create_index("firewall_ports", "group_id")


def _create_resource(table: str, *own: Any) -> None:
    op.create_table(
        table,
        sa.Column("id", text(36), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("project_id", text(255), nullable=False),
        sa.Column("description", text(255)),
        sa.Column("created_at", text(20), nullable=False),
        sa.Column("updated_at", text(20), nullable=False),
        sa.Column("revision_number", sa.BigInteger(), nullable=False),
        sa.Column("name", text(255), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        *own,
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
    )
    _create_index(table, "project_id")
    op.create_table(
        tags := f"{table}_tags",
        sa.Column("resource_id", text(36), nullable=False),
        sa.Column("tag", text(255), nullable=False),
        sa.PrimaryKeyConstraint("resource_id", "tag", name=f"pk_{tags}"),
        _key(tags, "resource_id", table, "CASCADE"),
    )
    _create_index(tags, "tag")


def _key(table: str, column: str, parent: str, on_delete: str | None = None) -> Any:
    return sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete=on_delete
    )


def _create_index(table: str, column: str) -> None:
    op.create_index(f"ix_{table}_{column}", table, [column])
