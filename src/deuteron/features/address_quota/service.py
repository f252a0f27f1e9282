"""Its ports' and its gateways' addresses count. Floating IPs have a quota of their own."""

import sqlalchemy as sa

from deuteron.core.resources import usage
from deuteron.core.resources.context import Context
from deuteron.features.networks.tables import Network
from deuteron.features.ports import related
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router, is_gateway
from deuteron.features.subnets.tables import PortAddress

QUOTA = "shared_address"

_project: sa.BindParameter[str] = sa.bindparam("project")
_ON_OTHERS_NETWORKS = (
    sa.select(sa.func.count())
    .select_from(PortAddress.table)
    .join(Port.table)
    .join(Network.table, Network.id == Port.network_id)
    .where(Network.project_id != _project)
)
COUNT_ADDRESSES = usage.count_by(
    _ON_OTHERS_NETWORKS.where(Port.project_id == _project),
    _ON_OTHERS_NETWORKS.join(Router.table, Router.id == Port.router_id).where(
        Router.project_id == _project, Port.project_id == ""
    ),
)


def require_room(ctx: Context, port: Port) -> None:
    project_id = port.project_id
    if is_gateway(port):
        (router,) = ctx.tx.select(Router.id, filter(None, [port.router_id]))
        project_id = router.project_id
    if project_id and project_id != related.network_of(ctx, port).project_id:
        usage.require_room(ctx, QUOTA, project_id)
