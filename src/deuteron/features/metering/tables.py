from ipaddress import ip_network
from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    OwnedRow,
    column,
    primary_id,
    reference,
)
from deuteron.core.resources.kind import Kind, is_in_own, is_own
from deuteron.store.columns import text

LabelId = NewType("LabelId", str)
RuleId = NewType("RuleId", str)


class Label(OwnedRow, table="metering_labels"):
    id: Column[LabelId] = primary_id()
    name: Column[str] = column(NAME)
    description: Column[str] = column(text(1024))
    # It applies to every project's routers.
    shared: Column[bool] = column(sa.Boolean, index=True)


class Rule(IdentifiedRow, table="metering_label_rules"):
    id: Column[RuleId] = primary_id()
    metering_label_id: Column[LabelId] = reference("metering_labels", index=True)
    direction: Column[str] = column(WORD)
    excluded: Column[bool] = column(sa.Boolean)
    remote_ip_prefix: Column[str | None] = column(ADDRESS, null=True)
    source_ip_prefix: Column[str | None] = column(ADDRESS, null=True)
    destination_ip_prefix: Column[str | None] = column(ADDRESS, null=True)

    def prefixes(self) -> tuple[str, str]:
        """The inner one, and the remote one. Despite its name, `remote_ip_prefix` is inner."""
        ends = [self.source_ip_prefix, self.destination_ip_prefix]
        inner, remote = ends if self.direction == "egress" else reversed(ends)
        inner = self.remote_ip_prefix or inner
        anywhere = "::/0" if ":" in str(inner or remote) else "0.0.0.0/0"
        near, far = (str(ip_network(each or anywhere, strict=False)) for each in (inner, remote))
        return near, far


LABEL = Kind(
    "metering_label",
    Label.id,
    ("MeteringLabelNotFound", "Metering label '{id}' does not exist."),
    is_own(Label),
)
RULE = Kind(
    "metering_label_rule",
    Rule.id,
    ("MeteringLabelRuleNotFound", "Metering label rule '{id}' does not exist."),
    is_in_own(Label, Rule.metering_label_id),
)
