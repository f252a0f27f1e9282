"""The port through which every host's agent answers a network's metadata requests."""

import sqlalchemy as sa

from deuteron.model import names
from deuteron.resources.kinds import NETWORK, PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.ports import addressing, rules
from deuteron.resources.subnets import ipam
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_NETWORKS_WITHOUT = sa.select(t.networks.c.id).where(
    ~sa.exists().where(
        t.ports.c.device_id == names.METADATA_PREFIX + t.networks.c.id,
        t.ports.c.device_owner == names.METADATA_OWNER,
    )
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


def ensure_everywhere(ctx: Context) -> None:
    """For the networks that were made while metadata was off."""
    if ctx.settings.rows.ovn_metadata_enabled:
        for network_id in ctx.tx.values(_NETWORKS_WITHOUT):
            ensure(ctx, network := records.lock(ctx, NETWORK, network_id))
            for subnet in ctx.tx.select(t.subnets.c.network_id, [network_id]):
                if subnet.ip_version == 4:
                    follow(ctx, network, subnet)


def follow(ctx: Context, network: Record, subnet: Record) -> None:
    """The port has an address in a subnet while DHCP is on there, and if one is free."""
    if addressing.is_automatic(subnet) or (port := ensure(ctx, network)) is None:
        return
    port = records.lock(ctx.elevated(), PORT, port.id)
    addresses = ctx.tx.select(t.port_addresses.c.port_id, [port.id])
    held = [row.ip_address for row in addresses if row.subnet_id == subnet.id]
    if subnet.enable_dhcp == bool(held):
        return
    for address in held:
        ipam.release(ctx.tx, subnet, address)
    if held or ipam.assign_any(ctx.tx, subnet, port.id):
        records.change(ctx, PORT, port, also=["fixed_ips"])
