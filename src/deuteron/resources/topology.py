"""A project's first network and router, made when Nova asks for "any network"."""

from deuteron.model.errors import ApiError, Conflict, bad_request
from deuteron.resources.kinds import NETWORK, ROUTER, SUBNETPOOL
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.endpoint import Call, Endpoint
from deuteron.resources.networks import rules as network_rules
from deuteron.resources.networks.declaration import NETWORKS
from deuteron.resources.routers import attached, interfaces
from deuteron.resources.routers import rules as router_rules
from deuteron.resources.routers.declaration import ROUTERS
from deuteron.resources.subnets.declaration import SUBNETS
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_DRY_RUN = "dry-run"


def _get(ctx: Context, call: Call) -> Json:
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


def _delete(ctx: Context, call: Call) -> None:
    if (found := _locked(ctx, call.args["project_id"])) is None:
        return
    for router in records.lock_at_once(ctx, ROUTER, [found.router_id]).values():
        for port in attached.interfaces(ctx, router):
            if port.network_id == found.network_id:
                interfaces.remove(
                    ctx, records.get(ctx, ROUTER, found.router_id), {"port_id": port.id}
                )
        router_rules.delete(ctx, records.get(ctx, ROUTER, found.router_id))
    network_rules.delete(ctx, records.lock(ctx, NETWORK, found.network_id))


def _locked(ctx: Context, project_id: str) -> Record | None:
    if len(project_id) > v.MAX_TEXT_LENGTH:
        raise bad_request("auto_allocate", "The project's id is too long")
    ctx.tx.take_turn(f"topology {project_id}"[: v.MAX_TEXT_LENGTH])
    return next(iter(ctx.tx.select(t.topologies.c.project_id, [project_id])), None)


def _requirements(ctx: Context, project_id: str) -> tuple[Record, list[Record]]:
    external = ctx.tx.select(t.networks.c.is_default, [True])
    if not external:
        raise _failure("No default router:external network")
    defaults = ctx.tx.select(t.subnetpools.c.default_for, [4, 6])
    if not (pools := references.find(ctx, SUBNETPOOL, [pool.id for pool in defaults], project_id)):
        raise _failure("No default subnetpools defined")
    return external[0], pools


def _build(ctx: Context, project_id: str) -> str:
    def create(resource: Resource, name: str, **values: object) -> Record:
        assert resource.create
        owner = {"project_id": project_id, "name": f"auto_allocated_{name}"}
        return resource.create(ctx, {**resource.defaults, **owner, **values})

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
    row = {"project_id": project_id, "network_id": network.id, "router_id": router.id}
    ctx.tx.insert(t.topologies, row)
    return str(network.id)


def _failure(reason: str) -> Conflict:
    return Conflict("AutoAllocationFailure", f"Deployment error: {reason}.")


_PATH = "auto-allocated-topology/{project_id}"

ENDPOINTS = (
    Endpoint("GET", _PATH, "get_auto_allocated_topology", _get, writes=True),
    Endpoint("DELETE", _PATH, "delete_auto_allocated_topology", _delete, status=204),
)
