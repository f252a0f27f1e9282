"""Builds and removes a project's topology, as its own requests would."""

from typing import Any, TypeVar

from deuteron.core.db.rows import IdentifiedRow
from deuteron.core.errors import ApiError, Conflict, bad_request
from deuteron.core.json import Json
from deuteron.core.resources import records, references
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Resource
from deuteron.core.resources.endpoint import Call
from deuteron.features.auto_allocation.tables import Topology
from deuteron.features.networks import service as network_service
from deuteron.features.networks.api import NETWORKS
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.routers import interfaces, router_ports
from deuteron.features.routers import service as router_service
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.api import SUBNETS
from deuteron.features.subnets.tables import SUBNETPOOL, SubnetPool

R = TypeVar("R", bound=IdentifiedRow)

_DRY_RUN = "dry-run"


def get(ctx: Context, call: Call) -> Json:
    project_id, fields = call.args["project_id"], call.query.get("fields", ())
    if _DRY_RUN in fields:
        _requirements(ctx, project_id)
        network_id = f"{_DRY_RUN}=pass"
    elif fields:
        raise bad_request("auto_allocate", "Unrecognized field")
    else:
        found = _locked(ctx, project_id)
        network_id = found.network_id if found else _build(ctx, project_id)
    return {
        "auto_allocated_topology": {
            "id": network_id,
            "project_id": project_id,
            "tenant_id": project_id,
        }
    }


def delete(ctx: Context, call: Call) -> None:
    if (found := _locked(ctx, call.args["project_id"])) is None:
        return
    for router in records.lock_at_once(ctx, ROUTER, [found.router_id]).values():
        for port in router_ports.interfaces(ctx, router):
            if port.network_id == found.network_id:
                interfaces.remove(
                    ctx, records.get(ctx, ROUTER, found.router_id), {"port_id": port.id}
                )
        router_service.delete(ctx, records.get(ctx, ROUTER, found.router_id))
    network_service.delete(ctx, records.lock(ctx, NETWORK, found.network_id))


def _locked(ctx: Context, project_id: str) -> Topology | None:
    if len(project_id) > v.MAX_TEXT_LENGTH:
        raise bad_request("auto_allocate", "The project's id is too long")
    ctx.tx.lock_named(f"topology {project_id}"[: v.MAX_TEXT_LENGTH])
    return next(iter(ctx.tx.select(Topology.project_id, [project_id])), None)


def _requirements(ctx: Context, project_id: str) -> tuple[Network, list[SubnetPool]]:
    external = ctx.tx.select(Network.is_default, [True])
    if not external:
        raise _failure("No default router:external network")
    defaults = ctx.tx.select(SubnetPool.default_for, [4, 6])
    if not (pools := references.find(ctx, SUBNETPOOL, [pool.id for pool in defaults], project_id)):
        raise _failure("No default subnetpools defined")
    return external[0], pools


def _build(ctx: Context, project_id: str) -> str:
    def create(resource: Resource[R, Any], name: str, **values: object) -> R:
        return resource.create_own(
            ctx, project_id=project_id, name=f"auto_allocated_{name}", **values
        )

    external, pools = _requirements(ctx, project_id)
    network = create(NETWORKS, "network")
    try:
        router = create(ROUTERS, "router", external_gateway_info={"network_id": external.id})
        for pool in pools:
            source = {"ip_version": pool.ip_version, "subnetpool_id": pool.id}
            subnet = create(SUBNETS, f"subnet_v{pool.ip_version}", network_id=network.id, **source)
            interfaces.add(ctx, records.get(ctx, ROUTER, router.id), {"subnet_id": subnet.id})
    except ApiError as error:
        if error.type == "OverQuota":
            raise
        raise _failure(error.message.rstrip(".")) from None
    ctx.tx.insert(Topology(project_id=project_id, network_id=network.id, router_id=router.id))
    return network.id


def _failure(reason: str) -> Conflict:
    return Conflict("AutoAllocationFailure", f"Deployment error: {reason}.")
