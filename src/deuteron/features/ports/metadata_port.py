"""The port through which every host's agent answers a network's metadata requests."""

from collections.abc import Iterator

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import Gap
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import NETWORK, NETWORK_KEY, Network
from deuteron.features.ports import address_history, related, service
from deuteron.features.ports.options import SwitchPortOptions
from deuteron.features.ports.requests import PortRequest
from deuteron.features.ports.tables import METADATA_ADDRESS, PORT, Port
from deuteron.features.subnets.tables import SUBNET, SUBNET_KEY, PortAddress, Subnet


def _is_that_of(network_id: sa.ColumnElement[NetworkId]) -> sa.ColumnElement[bool]:
    return sa.and_(
        Port.device_id == names.METADATA_PREFIX + network_id,
        Port.network_id == network_id,
        Port.device_owner == names.METADATA_OWNER,
    )


_NETWORKS_WITHOUT = sa.select(Network.id).where(~sa.exists().where(_is_that_of(Network.id)))
_SUBNETS_WITHOUT = sa.select(Subnet.table).where(
    Subnet.ip_version == 4,
    Subnet.enable_dhcp,
    ~sa.exists().where(
        _is_that_of(Subnet.network_id),
        PortAddress.port_id == Port.id,
        PortAddress.subnet_id == Subnet.id,
    ),
)
_IS_HELD = PortAddress.port_id == sa.bindparam("port")
_SUBNETS_OF_NETWORK_WITHOUT = sa.select(Subnet.table).where(
    Subnet.network_id == sa.bindparam("network"),
    Subnet.enable_dhcp,
    Subnet.id.not_in(sa.select(PortAddress.subnet_id).where(_IS_HELD)),
)
_HELD = sa.select(PortAddress.ip_address).where(
    _IS_HELD, PortAddress.subnet_id == sa.bindparam("subnet")
)


def ensure(ctx: Context, network: Network) -> Port | None:
    if not ctx.options(SwitchPortOptions).ovn_metadata_enabled:
        return None
    if found := related.metadata_ports(ctx, network.id):
        return found[0]
    request = PortRequest(
        network_id=network.id,
        project_id=network.project_id,
        fixed_ips=[],
        device_id=names.metadata_name(network.id),
        device_owner=names.METADATA_OWNER,
    )
    return service.create(ctx.elevated(), request, free=True)


def _lacking(ctx: Context) -> tuple[list[NetworkId], list[Subnet]]:
    """The networks without the port, and the subnets that should have an address of it."""
    if not ctx.options(SwitchPortOptions).ovn_metadata_enabled:
        return [], []
    # Without a pool, a subnet has no address to give.
    subnets = [each for each in ctx.tx.rows(Subnet, _SUBNETS_WITHOUT) if each.allocation_pools]
    return ctx.tx.values(_NETWORKS_WITHOUT), subnets


def gaps(ctx: Context) -> Iterator[Gap]:
    network_ids, subnets = _lacking(ctx)
    for id_ in network_ids:
        yield Gap(NETWORK_KEY.key(id_), "it has no metadata port")
    for subnet in subnets:
        yield Gap(SUBNET_KEY.key(subnet.id), "the metadata port needs a free address in it")


def repair(ctx: Context, id_prefix: str) -> None:
    """Only a subnet without a free address keeps its gap."""
    network_ids, subnets = _lacking(ctx)
    chosen = {id_ for id_ in network_ids if id_.startswith(id_prefix)}
    chosen |= {subnet.network_id for subnet in subnets if subnet.id.startswith(id_prefix)}
    for network in records.lock_at_once(ctx, NETWORK, chosen).values():
        follow(ctx, network)


def follow(ctx: Context, network: Network, changed: Subnet | None = None) -> None:
    """The port has an address in each IPv4 subnet with DHCP, if one is free.

    As in Neutron, it gets one in an IPv6 subnet only when that is the one that has `changed`.
    """
    if (port := ensure(ctx, network)) is None:
        return
    port = records.lock(ctx.elevated(), PORT, port.id)
    readdressed = []
    for subnet in ctx.tx.rows(
        Subnet, _SUBNETS_OF_NETWORK_WITHOUT, network=network.id, port=port.id
    ):
        is_subject = changed and subnet.id == changed.id and not subnet.is_automatic
        if (is_subject or subnet.ip_version == 4) and address_history.assign_any(ctx, subnet, port):
            readdressed.append(subnet)
    if changed and not (changed.enable_dhcp or changed.is_automatic):
        for address in ctx.tx.values(_HELD, port=port.id, subnet=changed.id):
            address_history.release(ctx, changed, port, address)
            readdressed.append(changed)
    for subnet in readdressed:
        records.touch(ctx, SUBNET, subnet, METADATA_ADDRESS)
    if readdressed:
        records.revise(ctx, PORT, port, METADATA_ADDRESS)
