"""What subnets do when their network changes."""

from deuteron.core.errors import BadRequest
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.rbac import grants
from deuteron.features.rbac.extension_points import Shareable, used_through
from deuteron.features.rbac.tables import EVERYONE
from deuteron.features.subnets import checks, service
from deuteron.features.subnets.tables import ADDRESS_SCOPE, SUBNETPOOL, Subnet, SubnetPool


def _check_mtu(ctx: Context, change: RowChange[Network]) -> Network:
    network = change.after
    if change.before and change.asks_for(Network.mtu):
        for subnet in ctx.tx.select(Subnet.network_id, [network.id]):
            checks.check_mtu(network.id, network.mtu, subnet.ip_version)
    return network


def _delete_subnets(ctx: Context, network: Network) -> None:
    for subnet in ctx.tx.select(Subnet.network_id, [network.id]):
        service.delete(ctx, subnet)


def _require_scope_shared(ctx: Context, pool: SubnetPool, target: str) -> None:
    scope_id = pool.address_scope_id
    if scope_id and not {EVERYONE, target} & grants.targets(ctx, scope_id):
        raise BadRequest(
            "RbacPolicyInitError",
            f"Failed to create RBAC policy on object {pool.id} because target project doesn't "
            "have access to associated address scope.",
        )


HOOKS = (
    Lifecycle(NETWORK, prepare=_check_mtu, before_delete=_delete_subnets),
    Shareable(ADDRESS_SCOPE),
    Shareable(SUBNETPOOL, check_grant=_require_scope_shared),
    used_through(NETWORK, Subnet.network_id),
    used_through(SUBNETPOOL, Subnet.subnetpool_id),
    used_through(ADDRESS_SCOPE, SubnetPool.address_scope_id),
)
