from ipaddress import ip_network

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, bad_request, invalid_input
from deuteron.resources.kinds import NETWORK, PORT, SUBNET
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.macs import random_mac
from deuteron.resources.ports import addressing, metadata_port
from deuteron.resources.subnets import checks, ipam
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_PORTS = (
    sa.select(t.ports.c.id, t.ports.c.device_owner)
    .join(t.port_addresses)
    .where(t.port_addresses.c.subnet_id == sa.bindparam("subnet"))
    .distinct()
    .order_by(t.ports.c.id)
)
_A_USERS_PORT = _PORTS.where(t.ports.c.device_owner.not_in(names.SELF_DELETING_OWNERS)).limit(1)


def create(ctx: Context, values: Json) -> Record:
    if not values.get("cidr"):
        raise bad_request("subnets", "a subnetpool must be specified in the absence of a cidr")
    cidr = ip_network(values["cidr"], strict=False)
    checks.check_version(values["ip_version"], "cidr", str(cidr))
    if cidr.version == 6 and int(cidr.network_address) == 0:
        raise invalid_input("IPv6 subnet '::' is not supported")
    if values["enable_dhcp"]:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.settings.networking, "new subnet", cidr, values)
    checks.check_ipv6_modes(cidr, values)

    network = records.lock(ctx, NETWORK, values["network_id"])
    checks.check_mtu(network.id, network.mtu, cidr.version)
    siblings = ctx.tx.select(t.subnets.c.network_id, [network.id])
    checks.check_overlap(network.id, cidr, (sibling.cidr for sibling in siblings))
    gateway = values.get("gateway_ip", checks.default_gateway(cidr))
    pools = values.get("allocation_pools", checks.default_pools(cidr, gateway))
    checks.check_pools(cidr, pools, gateway)

    addresses = {"cidr": str(cidr), "gateway_ip": gateway, "allocation_pools": pools}
    own = {"dhcp_mac": random_mac(ctx.settings.networking.base_mac), "next_address": ipam.START}
    subnet = records.add(ctx, SUBNET, {**values, **addresses, **own})
    ipam.set_pools(ctx.tx, subnet.id, pools)
    records.change(ctx, NETWORK, network, also=["subnets"])
    if cidr.version == 4:
        metadata_port.follow(ctx, network, subnet)
    elif addressing.is_automatic(subnet):
        addressing.spread(ctx.elevated(), subnet)
    return subnet


def update(ctx: Context, subnet: Record, values: Json) -> None:
    network = records.lock(ctx.elevated(), NETWORK, subnet.network_id)
    cidr = ip_network(subnet.cidr)
    if values.get("enable_dhcp") and not subnet.enable_dhcp:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.settings.networking, subnet.id, cidr, values)
    if values.get("enable_dhcp") is False and (subnet.ipv6_ra_mode or subnet.ipv6_address_mode):
        raise invalid_input("Cannot disable enable_dhcp with ipv6 attributes set")
    pools = values.get("allocation_pools", subnet.allocation_pools)
    checks.check_pools(cidr, pools, values.get("gateway_ip", subnet.gateway_ip))
    if pools != subnet.allocation_pools:
        ipam.set_pools(ctx.tx, subnet.id, pools)
    changed = records.change(ctx, SUBNET, subnet, values)
    if changed is not subnet:
        records.change(ctx, NETWORK, network, also=["subnets"])
    metadata_port.follow(ctx, network, changed)


def delete(ctx: Context, subnet: Record) -> None:
    ctx = ctx.elevated()
    network = records.lock(ctx, NETWORK, subnet.network_id)
    if not addressing.is_automatic(subnet) and ctx.tx.first(_A_USERS_PORT, subnet=subnet.id):
        raise Conflict(
            "SubnetInUse",
            f"Unable to complete operation on subnet {subnet.id}: "
            "One or more ports have an IP allocation from this subnet.",
        )
    for port_id, _ in ctx.tx.all(_PORTS, subnet=subnet.id):
        records.change(ctx, PORT, records.lock(ctx, PORT, port_id), also=["fixed_ips"])
    ctx.tx.delete(t.port_addresses.c.subnet_id, [subnet.id])
    records.remove(ctx, SUBNET, subnet)
    records.change(ctx, NETWORK, network, also=["subnets"])
