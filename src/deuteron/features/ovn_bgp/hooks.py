"""What the plug-in refuses of networks and subnets."""

from dataclasses import replace
from ipaddress import ip_network

from deuteron.core.errors import Conflict, bad_request
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.networks import segments
from deuteron.features.networks.tables import NETWORK, SEGMENT, Segment
from deuteron.features.ovn_bgp import topology
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import SUBNET, Subnet

_WHEN = "when the BGP service plugin is enabled."


def _check_segment(ctx: Context, change: RowChange[Segment]) -> None:
    segment = change.after
    if change.before or not segment.physical_network or not ctx.has(OVN_BGP_PLUGIN):
        return
    if not (DYNAMIC_ROUTING.is_in(ctx.nb_schema) or topology.is_active(ctx.tx)):
        return
    if segment.network_type == "vlan":
        raise bad_request(
            "network",
            f"VLAN provider networks are not supported {_WHEN} Only flat provider networks are "
            "supported.",
        )
    ctx.tx.lock_named(topology.LOCK)
    if any(other.id != segment.id for other in topology.flat_segments(ctx.tx)):
        raise bad_request("network", f"Only a single flat provider network is supported {_WHEN}")


def _check_subnet(ctx: Context, change: RowChange[Subnet]) -> Subnet:
    if change.before is None:
        _check_beside_a_leak(ctx, change.after)
    elif change.after.leak_routes and not change.before.leak_routes:
        _check_leak(ctx, change.after)
    return change.after


def _check_beside_a_leak(ctx: Context, subnet: Subnet) -> None:
    """OVN advertises a whole switch, so a project could have any address advertised."""
    if ctx.has(OVN_BGP_PLUGIN) and not ctx.caller.is_admin:
        for other in ctx.tx.select(Subnet.network_id, [subnet.network_id]):
            if other.leak_routes:
                raise Conflict(
                    "NetworkHasLeakedSubnet",
                    f"Subnet {other.id} has leak_routes, so all addresses of network "
                    f"{subnet.network_id} are advertised. Only an admin can add a subnet to it.",
                )


def _check_leak(ctx: Context, subnet: Subnet) -> None:
    DYNAMIC_ROUTING.require(ctx.nb_schema)
    carriers = segments.of_network(ctx, subnet.network_id)
    if not carriers or carriers[0].network_type != "geneve":
        raise bad_request(
            "subnet",
            "The leak_routes attribute is only supported on subnets belonging to geneve networks.",
        )
    ctx.tx.lock_named(topology.LOCK)
    if not (gateways := topology.gateways(ctx.tx, [subnet.id])[subnet.id]):
        raise bad_request(
            "subnet",
            f"The subnet {subnet.id} must be attached to a router with an external gateway to "
            "enable leak_routes.",
        )
    leaked = topology.leaked(ctx.tx)
    for other in leaked:
        if ip_network(other.cidr).overlaps(ip_network(subnet.cidr)):
            raise bad_request(
                "subnet",
                f"The subnet CIDR {subnet.cidr} overlaps with already leaked subnet {other.id} "
                f"({other.cidr}).",
            )
    if not any(gateway.can_lead_to(subnet) for gateway in gateways):
        raise bad_request(
            "subnet",
            f"The router external gateway has no IPv{subnet.ip_version} address to use as nexthop "
            f"for subnet {subnet.id}.",
        )
    routes = topology.routes(
        ctx.tx, [subnet, *(s for s in leaked if s.network_id == subnet.network_id)]
    )
    if subnet.cidr not in routes:
        raise bad_request(
            "subnet",
            f"The router of subnet {subnet.id} has no gateway on the flat provider network.",
        )
    if len({route.router_id for route in routes.values()}) > 1:
        raise bad_request(
            "subnet", f"The leaked subnets of network {subnet.network_id} must share one router."
        )


def _end_leak(ctx: Context, _router: Router, subnet: Subnet) -> None:
    """An admin has allowed it for this router, and not for whichever the project attaches next."""
    if subnet.leak_routes:
        ctx = ctx.elevated()
        records.lock(ctx, NETWORK, subnet.network_id)
        subnet = records.lock(ctx, SUBNET, subnet.id)
        records.change(ctx, SUBNET, subnet, replace(subnet, leak_routes=False))


HOOKS = (
    Lifecycle(SEGMENT, after_write=_check_segment),
    Lifecycle(SUBNET, prepare=_check_subnet),
    RouterHooks(check_subnet_removal=_end_leak),
)
