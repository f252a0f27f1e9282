from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import NAME, WORD, Column, StandardRow, column, primary_id, reference
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import PortId, SecurityGroupId

LogId = NewType("LogId", str)


class Log(StandardRow, table="logs"):
    id: Column[LogId] = primary_id()
    name: Column[str] = column(NAME)
    event: Column[str] = column(WORD)
    enabled: Column[bool] = column(sa.Boolean)
    resource_id: Column[SecurityGroupId | None] = reference(
        "security_groups", null=True, index=True
    )
    target_id: Column[PortId | None] = reference("ports", null=True, index=True)
    # Without either of the two, it covers its project, or else all projects.
    is_cloud_wide: Column[bool] = column(sa.Boolean)


LOGGING = Aspect("the logs that cover a security group")

LOG = Kind(
    "log", Log.id, ("LogResourceNotFound", "Log resource {id} could not be found."), is_own(Log)
)
