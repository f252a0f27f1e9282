"""The port through which every host's agent answers a network's metadata requests."""

from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.model import names
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.ports import addressing, rules
from deuteron.resources.subnets import ipam
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def _is_that_of(network_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return sa.and_(
        t.ports.c.device_id == names.METADATA_PREFIX + network_id,
        t.ports.c.network_id == network_id,
        t.ports.c.device_owner == names.METADATA_OWNER,
    )


_NETWORKS_WITHOUT = sa.select(t.networks.c.id).where(
    ~sa.exists().where(_is_that_of(t.networks.c.id))
)
_SUBNETS_WITHOUT = sa.select(t.subnets).where(
    t.subnets.c.ip_version == 4,
    t.subnets.c.enable_dhcp,
    ~sa.exists().where(
        _is_that_of(t.subnets.c.network_id),
        t.port_addresses.c.port_id == t.ports.c.id,
        t.port_addresses.c.subnet_id == t.subnets.c.id,
    ),
)


def ensure(ctx: Context, network: Record) -> Record | None:
    if not ctx.settings.rows.ovn_metadata_enabled:
        return None
    device_id = names.metadata_name(network.id)
    for port in ctx.tx.select(t.ports.c.device_id, [device_id]):
        if port.network_id == network.id and port.device_owner == names.METADATA_OWNER:
            return port
    values = {"network_id": network.id, "project_id": network.project_id, "fixed_ips": []}
    owner = {"device_id": device_id, "device_owner": names.METADATA_OWNER}
    return rules.create(ctx.elevated(), {**values, **owner}, free=True)


def networks_without(ctx: Context) -> Sequence[str]:
    return ctx.tx.values(_NETWORKS_WITHOUT) if ctx.settings.rows.ovn_metadata_enabled else []


def subnets_without(ctx: Context) -> list[Record]:
    """Those that should have an address of the port. Without a pool, a subnet has none to give."""
    found = ctx.tx.all(_SUBNETS_WITHOUT) if ctx.settings.rows.ovn_metadata_enabled else []
    return [subnet for subnet in found if subnet.allocation_pools]


def follow(ctx: Context, network: Record, changed: Record | None = None) -> None:
    """The port has an address in each IPv4 subnet with DHCP, if one is free.

    As in Neutron, it gets one in an IPv6 subnet only when that is the one that has `changed`.
    """
    if (port := ensure(ctx, network)) is None:
        return
    port = records.lock(ctx.elevated(), PORT, port.id)
    addresses, has_changed = ctx.tx.select(t.port_addresses.c.port_id, [port.id]), False
    for subnet in ctx.tx.select(t.subnets.c.network_id, [network.id]):
        is_subject = changed and subnet.id == changed.id and not addressing.is_automatic(subnet)
        held = [row.ip_address for row in addresses if row.subnet_id == subnet.id]
        if subnet.enable_dhcp and not held and (is_subject or subnet.ip_version == 4):
            has_changed |= bool(ipam.assign_any(ctx.tx, subnet, port.id))
        elif is_subject and not subnet.enable_dhcp:
            for address in held:
                ipam.release(ctx.tx, subnet, address)
                has_changed = True
    if has_changed:
        records.change(ctx, PORT, port, also=["fixed_ips"])
