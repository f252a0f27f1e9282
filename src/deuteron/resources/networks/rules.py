"""A network's row is the lock for all addressing on it: subnets, ports and their addresses."""

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, invalid_input
from deuteron.resources import sharing
from deuteron.resources.kinds import EXTERNAL, NETWORK, SHARED
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
from deuteron.resources.ports import metadata_port
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.security_groups import groups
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
    chosen = segments.allocate(ctx, segments.requested(ctx.settings.segments, values))
    mtu = _mtu(values["mtu"], segments.largest_mtu(ctx.settings.segments, chosen))
    groups.default_group(ctx, values["project_id"])
    network = records.add(ctx, NETWORK, {**values, "mtu": mtu})
    segments.store(ctx, network.id, chosen)
    if values["shared"]:
        sharing.set_public(ctx, NETWORK, network, SHARED, True)
    if values["external"]:
        sharing.set_public(ctx, NETWORK, network, EXTERNAL, True)
    metadata_port.ensure(ctx, network)
    return network


def update(ctx: Context, network: Record, values: Json) -> None:
    also = []
    if segments.update(ctx, network.id, values):
        also.append("segments")
    if "mtu" in values:
        carriers = segments.of_network(ctx, network.id)
        mtu = _mtu(values["mtu"], segments.largest_mtu(ctx.settings.segments, carriers))
        for subnet in ctx.tx.select(t.subnets.c.network_id, [network.id]):
            subnet_checks.check_mtu(network.id, mtu, subnet.ip_version)
        values = {**values, "mtu": mtu}
    if "shared" in values and sharing.set_public(ctx, NETWORK, network, SHARED, values["shared"]):
        also.append("shared")
    if values.get("external", network.external) != network.external:
        sharing.set_public(ctx, NETWORK, network, EXTERNAL, values["external"])
    records.change(ctx, NETWORK, network, values, also=also)


def delete(ctx: Context, network: Record) -> None:
    if in_use := ctx.tx.values(_USERS_PORTS, network=network.id):
        raise Conflict(
            "NetworkInUse",
            f"Unable to complete operation on network {network.id}. There are one or more ports "
            f"still in use on the network, id for these ports is: {','.join(in_use)}.",
        )
    ctx = ctx.elevated()
    for port in ctx.tx.select(t.ports.c.network_id, [network.id]):
        port_rules.delete(ctx, port)
    for subnet in ctx.tx.select(t.subnets.c.network_id, [network.id]):
        subnet_rules.delete(ctx, subnet)
    segments.release(ctx, network.id)
    sharing.forget(ctx, network.id)
    records.remove(ctx, NETWORK, network)


def _mtu(requested: int, largest: int) -> int:
    if requested > largest:
        raise invalid_input(f"Requested MTU is too big, maximum is {largest}")
    return requested or largest
