"""A network's row is the lock for all addressing on it: subnets, ports and their addresses."""

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict
from deuteron.resources import zones
from deuteron.resources.floating import rules as floating_rules
from deuteron.resources.kinds import EXTERNAL, FLOATING_IP, NETWORK
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
from deuteron.resources.ports import metadata_port, pvlan
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.qos import allocations
from deuteron.resources.qos import usage as qos
from deuteron.resources.security_groups import groups
from deuteron.resources.sharing import grants
from deuteron.resources.subnets import checks as subnet_checks
from deuteron.resources.subnets import rules as subnet_rules
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_MOST_PORTS_NAMED = 20

_USERS_PORTS = (
    sa.select(t.ports.c.id)
    .where(
        t.ports.c.network_id == sa.bindparam("network"),
        t.ports.c.device_owner.not_in(names.SELF_DELETING_OWNERS),
    )
    .order_by(t.ports.c.id)
    .limit(_MOST_PORTS_NAMED)
)


def create(ctx: Context, values: Json) -> Record:
    zones.check(ctx, values["availability_zone_hints"])
    if wanted := segments.requested(ctx, values):
        chosen = segments.allocate(ctx, values["project_id"], wanted)
    else:
        chosen = [segments.allocate_any(ctx, values["project_id"], is_external=values["external"])]
    mtu = segments.fitting_mtu(ctx.settings.segments, chosen, values["mtu"])
    groups.default_group(ctx, values["project_id"])
    segments.check_inner_tags(values, chosen)
    derived = {"mtu": mtu, "is_default": False, "qos_policy_id": qos.for_new_network(ctx, values)}
    network = records.add(ctx, NETWORK, {**values, **derived})
    qos.check_network(ctx, network)
    pvlan.check_network(network)
    for position, segment in enumerate(chosen):
        segments.store(ctx, network, segment, {"position": position, "description": None})
    if values["shared"]:
        grants.publish(ctx, NETWORK, network)
    if values["external"]:
        grants.publish(ctx, NETWORK, network, EXTERNAL)
        if values.get("is_default"):
            _require_no_other_default(ctx, network)
            ctx.tx.update(t.networks, network.id, is_default=True)
    metadata_port.ensure(ctx, network)
    return network


def update(ctx: Context, network: Record, values: Json) -> None:
    also = []
    if segments.update(ctx, network.id, values):
        also.append("segments")
    if "mtu" in values:
        carriers = segments.of_network(ctx, network.id)
        mtu = segments.fitting_mtu(ctx.settings.segments, carriers, values["mtu"])
        for subnet in ctx.tx.select(t.subnets.c.network_id, [network.id]):
            subnet_checks.check_mtu(network.id, mtu, subnet.ip_version)
        values = {**values, "mtu": mtu}
    if "shared" in values and _share(ctx, network, values["shared"]):
        also.append("shared")
    is_external = values.get("external", network.external)
    if is_external and not network.external:
        grants.publish(ctx, NETWORK, network, EXTERNAL)
    elif network.external and not is_external:
        grants.make_internal(ctx, network)
    is_default = is_external and values.get("is_default", network.is_default)
    if is_default and not network.is_default:
        _require_no_other_default(ctx, network)
    qos.choose(ctx, network.project_id, network.qos_policy_id, values)
    changed = records.change(ctx, NETWORK, network, {**values, "is_default": is_default}, also=also)
    if changed.qos_policy_id != network.qos_policy_id:
        qos.check_network(ctx, changed)
        allocations.follow_network(ctx, network, changed)
    pvlan.check_network(changed)
    if changed.pvlan != network.pvlan:
        pvlan.follow_network(ctx.elevated(), changed)


def delete(ctx: Context, network: Record) -> None:
    for floating_ip in ctx.tx.select(t.floatingips.c.floating_network_id, [network.id]):
        if floating_ip.router_id is None:
            floating_rules.delete(ctx, records.lock(ctx.elevated(), FLOATING_IP, floating_ip.id))
    if in_use := ctx.tx.values(_USERS_PORTS, network=network.id):
        raise Conflict(
            "NetworkInUse",
            f"Unable to complete operation on network {network.id}. There are one or more ports "
            f"still in use on the network, id for these ports is: {','.join(in_use)}.",
        )
    ctx = ctx.elevated()
    for port in ctx.tx.select(t.ports.c.network_id, [network.id]):
        port_rules.remove(ctx, port)
    for subnet in ctx.tx.select(t.subnets.c.network_id, [network.id]):
        subnet_rules.delete(ctx, subnet)
    segments.release(ctx, network.id)
    grants.forget(ctx, network.id)
    records.remove(ctx, NETWORK, network)


def _share(ctx: Context, network: Record, is_shared: bool) -> bool:
    if is_shared:
        return grants.publish(ctx, NETWORK, network)
    return grants.unpublish(ctx, NETWORK, network)


def _require_no_other_default(ctx: Context, network: Record) -> None:
    ctx.tx.take_turn("default external network")
    for other in ctx.tx.select(t.networks.c.is_default, [True]):
        if other.id != network.id:
            raise Conflict(
                "DefaultExternalNetworkExists",
                f"A default external network already exists: {other.id}.",
            )
