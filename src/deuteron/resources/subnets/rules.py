from ipaddress import ip_network

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, invalid_input
from deuteron.resources.dns import publishing
from deuteron.resources.kinds import NETWORK, PORT, SUBNET
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.macs import random_mac
from deuteron.resources.pools import allocation
from deuteron.resources.ports import addressing, metadata_port
from deuteron.resources.routers import gateways, placement
from deuteron.resources.subnets import checks, ipam, routed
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
_other = t.port_addresses.alias()
_A_PORT_WITH_NO_OTHER = _A_USERS_PORT.where(
    ~sa.exists().where(
        _other.c.port_id == t.ports.c.id, _other.c.subnet_id != t.port_addresses.c.subnet_id
    )
)
_AN_INTERFACE = _PORTS.where(t.ports.c.device_owner.in_(names.ROUTER_INTERFACE_OWNERS)).limit(1)


def create(ctx: Context, values: Json) -> Record:
    version = values["ip_version"]
    if values.get("cidr"):
        checks.check_version(version, "cidr", str(ip_network(values["cidr"], strict=False)))
    pool = allocation.requested_pool(ctx, values)
    cidr = (
        allocation.allocate(ctx, pool, values) if pool else ip_network(values["cidr"], strict=False)
    )
    if version == 6 and int(cidr.network_address) == 0:
        raise invalid_input("IPv6 subnet '::' is not supported")
    if values["enable_dhcp"]:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.settings.networking, "new subnet", cidr, values)
    checks.check_ipv6_modes(cidr, values)

    network = records.lock(ctx, NETWORK, values["network_id"])
    checks.check_mtu(network.id, network.mtu, version)
    siblings = ctx.tx.select(t.subnets.c.network_id, [network.id])
    allocation.check_affinity(ctx, pool, [s for s in siblings if s.ip_version == version])
    checks.check_overlap(network.id, cidr, (sibling.cidr for sibling in siblings))
    if "gateway_ip" in values:
        gateway = values["gateway_ip"]
    else:
        gateway = checks.default_gateway(cidr, is_named=bool(values.get("cidr")))
    pools = values.get("allocation_pools") or checks.default_pools(cidr, gateway)
    checks.check_pools(cidr, pools, gateway)

    addresses = {"cidr": str(cidr), "gateway_ip": gateway, "allocation_pools": pools}
    own = {"dhcp_mac": random_mac(ctx.settings.networking.base_mac), "next_address": ipam.START}
    values = {**values, "subnetpool_id": pool and pool.id, **addresses, **own}
    routed.check_segment(ctx, values, siblings)
    subnet = records.add(
        ctx, SUBNET, {**values, "host_routes": routed.host_routes(values, siblings)}
    )
    routed.follow_peer(ctx, subnet, is_gone=False)
    ipam.set_pools(ctx.tx, subnet.id, pools)
    records.change(ctx, NETWORK, network, also=["subnets"])
    if cidr.version == 4:
        metadata_port.follow(ctx, network, subnet)
    elif addressing.is_automatic(subnet):
        addressing.spread(ctx.elevated(), subnet)
    if network.external:
        gateways.follow_subnet(ctx.elevated(), subnet)
    return subnet


def lock_first(ctx: Context, id_: str, _values: Json | None) -> None:
    records.lock_parent(ctx, SUBNET, id_, NETWORK)


def update(ctx: Context, subnet: Record, values: Json) -> None:
    network = records.lock(ctx.elevated(), NETWORK, subnet.network_id)
    cidr = ip_network(subnet.cidr)
    if values.get("enable_dhcp") and not subnet.enable_dhcp:
        checks.check_dhcp(cidr)
    checks.check_options(ctx.settings.networking, subnet.id, cidr, values)
    if values.get("enable_dhcp") is False and (subnet.ipv6_ra_mode or subnet.ipv6_address_mode):
        raise invalid_input("Cannot disable enable_dhcp with ipv6 attributes set")
    has_new_gateway = values.get("gateway_ip", subnet.gateway_ip) != subnet.gateway_ip
    if has_new_gateway:
        _require_gateway_unused(ctx, subnet)
    if values.get("segment_id", subnet.segment_id) != subnet.segment_id:
        routed.check_move(ctx, subnet, values["segment_id"])
    if subnet.segment_id and (has_new_gateway or "host_routes" in values):
        siblings = ctx.tx.select(t.subnets.c.network_id, [network.id])
        former = subnet.gateway_ip if has_new_gateway else None
        values = {
            **values,
            "host_routes": routed.host_routes({**subnet._asdict(), **values}, siblings, former),
        }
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
    user = _AN_INTERFACE if addressing.is_automatic(subnet) else _A_USERS_PORT
    # Without an address, a port on a routed network would be on no segment.
    is_needed = subnet.segment_id and ctx.tx.first(_A_PORT_WITH_NO_OTHER, subnet=subnet.id)
    if is_needed or ctx.tx.first(user, subnet=subnet.id):
        raise Conflict(
            "SubnetInUse",
            f"Unable to complete operation on subnet {subnet.id}: "
            "One or more ports have an IP allocation from this subnet.",
        )
    ports = [records.lock(ctx, PORT, id_) for id_, _ in ctx.tx.all(_PORTS, subnet=subnet.id)]
    ctx.tx.delete(t.port_addresses.c.subnet_id, [subnet.id])
    records.remove(ctx, SUBNET, subnet)
    for port in ports:
        records.change(ctx, PORT, port, also=["fixed_ips"])
        publishing.follow_port(ctx, port, is_renamed=False)
        placement.follow_gateway(ctx, port)
    routed.follow_peer(ctx, subnet, is_gone=True)
    records.change(ctx, NETWORK, network, also=["subnets"])


def _require_gateway_unused(ctx: Context, subnet: Record) -> None:
    holder = subnet.gateway_ip and ipam.holder(ctx.tx, subnet.id, subnet.gateway_ip)
    if holder and records.get(ctx.elevated(), PORT, holder).router_id:
        raise Conflict(
            "GatewayIpInUse",
            f"Current gateway ip {subnet.gateway_ip} already in use by port {holder}. "
            "Unable to update.",
        )
