"""Creates, changes and deletes subnets. Their network's row is the lock."""

from dataclasses import replace
from ipaddress import ip_network

import sqlalchemy as sa

from deuteron.core.errors import invalid_input
from deuteron.core.net.macs import random_mac
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import SubnetId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.subnets import checks, ipam, pool_allocation
from deuteron.features.subnets.options import SubnetOptions
from deuteron.features.subnets.requests import SubnetRequest
from deuteron.features.subnets.tables import SUBNET, Subnet

_SIBLINGS = sa.select(Subnet.cidr, Subnet.subnetpool_id).where(
    Subnet.network_id == sa.bindparam("network"), Subnet.ip_version == sa.bindparam("version")
)


def create(ctx: Context, request: SubnetRequest) -> Subnet:
    subnet = Subnet().updated_from(request).with_routes(request.get("host_routes", ()))
    if subnet.cidr:
        checks.check_version(subnet.ip_version, "cidr", str(ip_network(subnet.cidr, strict=False)))
    pool = pool_allocation.requested_pool(ctx, request)
    cidr = (
        pool_allocation.allocate(ctx, pool, request)
        if pool
        else ip_network(subnet.cidr, strict=False)
    )
    if subnet.ip_version == 6 and int(cidr.network_address) == 0:
        raise invalid_input("IPv6 subnet '::' is not supported")
    if subnet.enable_dhcp:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.options(SubnetOptions), "new subnet", cidr, request)
    checks.check_ipv6_modes(cidr, subnet)

    network = records.lock(ctx, NETWORK, subnet.network_id)
    checks.check_mtu(network.id, network.mtu, subnet.ip_version)
    siblings = ctx.tx.all(_SIBLINGS, network=network.id, version=cidr.version)
    pool_allocation.check_affinity(ctx, pool, {pool_id for _, pool_id in siblings})
    checks.check_overlap(network.id, cidr, (other for other, _ in siblings))
    gateway = subnet.gateway_ip
    if "gateway_ip" not in request:
        gateway = checks.default_gateway(cidr, is_named=bool(subnet.cidr))
    pools = subnet.allocation_pools or checks.default_pools(cidr, gateway)
    checks.check_pools(cidr, pools, gateway)

    subnet = replace(
        subnet,
        subnetpool_id=pool.id if pool else None,
        cidr=str(cidr),
        gateway_ip=gateway,
        allocation_pools=pools,
        dhcp_mac=random_mac(ctx.options(SubnetOptions).base_mac),
        next_address=ipam.START,
    )
    subnet = lifecycle.prepare(ctx, SUBNET, RowChange(None, subnet, request))
    subnet = records.add(ctx, SUBNET, subnet)
    ipam.set_pools(ctx.tx, subnet.id, pools)
    records.revise(ctx, NETWORK, network)
    lifecycle.after_write(ctx, SUBNET, RowChange(None, subnet, request))
    return subnet


def lock_first(ctx: Context, id_: SubnetId, _request: SubnetRequest | None) -> None:
    records.lock_parent(ctx, SUBNET, id_, NETWORK)


def update(ctx: Context, subnet: Subnet, request: SubnetRequest) -> None:
    network = records.lock(ctx.elevated(), NETWORK, subnet.network_id)
    wanted, cidr = subnet.updated_from(request), ip_network(subnet.cidr)
    if "host_routes" in request:
        wanted = wanted.with_routes(request["host_routes"])
    if wanted.enable_dhcp and not subnet.enable_dhcp:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.options(SubnetOptions), subnet.id, cidr, request)
    if request.get("enable_dhcp") is False and (subnet.ipv6_ra_mode or subnet.ipv6_address_mode):
        raise invalid_input("Cannot disable enable_dhcp with ipv6 attributes set")
    wanted = lifecycle.prepare(ctx, SUBNET, RowChange(subnet, wanted, request))
    checks.check_pools(cidr, wanted.allocation_pools, wanted.gateway_ip)
    if wanted.allocation_pools != subnet.allocation_pools:
        ipam.set_pools(ctx.tx, subnet.id, wanted.allocation_pools)
    if (changed := records.change(ctx, SUBNET, subnet, wanted)) is not subnet:
        records.revise(ctx, NETWORK, network)
    lifecycle.after_write(ctx, SUBNET, RowChange(subnet, changed, request))


def delete(ctx: Context, subnet: Subnet) -> None:
    ctx = ctx.elevated()
    network = records.lock(ctx, NETWORK, subnet.network_id)
    lifecycle.before_delete(ctx, SUBNET, subnet)
    records.remove(ctx, SUBNET, subnet)
    records.revise(ctx, NETWORK, network)
