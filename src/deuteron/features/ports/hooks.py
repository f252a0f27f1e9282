"""What ports do when their network or one of its subnets changes."""

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import DerivedState
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports import address_history, addressing, events, metadata_port, service
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.rbac.extension_points import OBJECT, UsedBy, used_through
from deuteron.features.security_groups.tables import SECURITY_GROUP, PortSecurityGroup
from deuteron.features.subnets.tables import SUBNET, PortAddress, Subnet

_MOST_PORTS_NAMED = 20
_IS_A_USERS = Port.device_owner.not_in(names.SELF_DELETING_OWNERS)
_USERS_PORTS = (
    sa.select(Port.id)
    .where(Port.network_id == sa.bindparam("network"), _IS_A_USERS)
    .order_by(Port.id)
    .limit(_MOST_PORTS_NAMED)
)
_IN_SUBNET = (
    sa.select(Port.id)
    .join(PortAddress.table)
    .where(PortAddress.subnet_id == sa.bindparam("subnet"))
    .distinct()
    .order_by(Port.id)
)
_A_USERS_PORT = _IN_SUBNET.where(_IS_A_USERS).limit(1)
_other = PortAddress.table.alias()
_A_PORT_WITH_NO_OTHER = _A_USERS_PORT.where(
    ~sa.exists().where(_other.c.port_id == Port.id, _other.c.subnet_id != PortAddress.subnet_id)
)
_AN_INTERFACE = _IN_SUBNET.where(Port.device_owner.in_(names.ROUTER_INTERFACE_OWNERS)).limit(1)
_MEMBERS_PROJECTS = (
    sa.select(Port.project_id)
    .join(PortSecurityGroup.table)
    .where(PortSecurityGroup.security_group_id == OBJECT)
    .distinct()
)


def _add_metadata_port(ctx: Context, change: RowChange[Network]) -> None:
    if change.before is None:
        metadata_port.ensure(ctx, change.after)


def _empty_network(ctx: Context, network: Network) -> None:
    if in_use := ctx.tx.values(_USERS_PORTS, network=network.id):
        raise Conflict(
            "NetworkInUse",
            f"Unable to complete operation on network {network.id}. There are one or more ports "
            f"still in use on the network, id for these ports is: {','.join(in_use)}.",
        )
    for port in ctx.tx.select(Port.network_id, [network.id]):
        service.remove(ctx.elevated(), port)


def _give_addresses(ctx: Context, change: RowChange[Subnet]) -> None:
    subnet = change.after
    if change.before or subnet.ip_version == 4:
        metadata_port.follow(ctx, records.get(ctx.elevated(), NETWORK, subnet.network_id), subnet)
    elif subnet.is_automatic:
        addressing.spread(ctx.elevated(), subnet)


def _empty_subnet(ctx: Context, subnet: Subnet) -> None:
    user = _AN_INTERFACE if subnet.is_automatic else _A_USERS_PORT
    # Without an address, a port on a routed network would be on no segment.
    is_needed = subnet.segment_id and ctx.tx.first(_A_PORT_WITH_NO_OTHER, subnet=subnet.id)
    if is_needed or ctx.tx.first(user, subnet=subnet.id):
        raise Conflict(
            "SubnetInUse",
            f"Unable to complete operation on subnet {subnet.id}: "
            "One or more ports have an IP allocation from this subnet.",
        )
    ports = [records.lock(ctx, PORT, id_) for id_ in ctx.tx.values(_IN_SUBNET, subnet=subnet.id)]
    held = ctx.tx.grouped(PortAddress.port_id, [port.id for port in ports])
    ctx.tx.delete(PortAddress.subnet_id, [subnet.id])
    for port in ports:
        address_history.note_lost(ctx, port, (r for r in held[port.id] if r.subnet_id == subnet.id))
        events.note_readdressed(ctx, port)


HOOKS = (
    *address_history.HOOKS,
    Lifecycle(NETWORK, after_write=_add_metadata_port, before_delete=_empty_network),
    Lifecycle(SUBNET, after_write=_give_addresses, before_delete=_empty_subnet),
    used_through(NETWORK, Port.network_id),
    UsedBy(SECURITY_GROUP, _MEMBERS_PROJECTS),
    DerivedState(metadata_port.gaps, metadata_port.repair),
)
