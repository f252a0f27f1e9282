"""What QoS does when a network, port, floating IP or gateway gets a policy."""

from dataclasses import replace
from typing import TypeVar

from deuteron.core.errors import bad_request
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports import related
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.qos import allocations, assignment, service
from deuteron.features.qos.options import QOS_PLUGIN
from deuteron.features.qos.tables import QOS_POLICY, QosPolicy
from deuteron.features.rbac.extension_points import Shareable, used_through
from deuteron.features.routers.tables import ROUTER, Router

Holder = TypeVar("Holder", Router, FloatingIp)


def _prepare_network(ctx: Context, change: RowChange[Network]) -> Network:
    network, current = change.after, change.before.qos_policy_id if change.before else None
    assignment.check_change(ctx, network.project_id, current, network.qos_policy_id)
    takes_default = change.before is None and ctx.has(QOS_PLUGIN) and not network.qos_policy_id
    if takes_default and (default := ctx.tx.find(QosPolicy.default_of, network.project_id)):
        network = replace(
            network, qos_policy_id=records.lock(ctx.elevated(), QOS_POLICY, default.id).id
        )
    if network.qos_policy_id != current:
        assignment.check_network(ctx, network)
    return network


def _follow_network(ctx: Context, change: RowChange[Network]) -> None:
    if change.before and change.alters(Network.qos_policy_id):
        allocations.follow_network(ctx, change.before, change.after)


def _prepare_port(ctx: Context, change: RowChange[Port]) -> Port:
    port, current = change.after, change.before.qos_policy_id if change.before else None
    assignment.check_change(ctx, port.project_id, current, port.qos_policy_id)
    return port


def _follow_port(ctx: Context, change: RowChange[Port]) -> None:
    if change.alters(Port.qos_policy_id):
        network = related.network_of(ctx, port := change.after)
        assignment.check_port(ctx, port, network)
        if change.before:
            old, new = (
                each.qos_policy_id or network.qos_policy_id for each in (change.before, port)
            )
            allocations.follow_port(ctx, port, old, new)


def _prepare_address(ctx: Context, change: RowChange[Holder]) -> Holder:
    holder, current = change.after, change.before.qos_policy_id if change.before else None
    if current and holder.qos_policy_id != current:
        # Here Neutron refuses a removal with a 404.
        references.get(ctx, QOS_POLICY, current, holder.project_id)
    assignment.check_change(ctx, holder.project_id, current, holder.qos_policy_id)
    return holder


def _prepare_gateway(ctx: Context, change: RowChange[Router]) -> Router:
    if (
        change.asks_for(Router.qos_policy_id)
        and change.after.qos_policy_id
        and not ctx.has(QOS_PLUGIN)
    ):
        raise bad_request("router", "qos_policy_id needs the qos service plug-in")
    return _prepare_address(ctx, change)


HOOKS = (
    Lifecycle(NETWORK, prepare=_prepare_network, after_write=_follow_network),
    Lifecycle(PORT, prepare=_prepare_port, after_write=_follow_port),
    Lifecycle(ROUTER, prepare=_prepare_gateway),
    Lifecycle(FLOATING_IP, prepare=_prepare_address),
    PortHooks(network_wide_columns=[Port.qos_policy_id]),
    Shareable(QOS_POLICY, owner_needs_grant=True),
    *(used_through(QOS_POLICY, column_) for column_ in service.USERS.values()),
)
