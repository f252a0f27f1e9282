"""On a routed network each subnet is on one segment, and reaches the others through its gateway."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import Any

import sqlalchemy as sa

from deuteron.core.errors import BadRequest
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import SEGMENT, Segment
from deuteron.features.subnets.tables import SUBNET, Subnet

# Such a subnet, for floating IPs, is on all of the segments.
_EVERYWHERE = "network:routed"

_SIBLINGS = sa.select(Subnet.table).where(Subnet.network_id == sa.bindparam("network"))
_SIBLINGS_ON_SEGMENTS = _SIBLINGS.where(Subnet.segment_id.is_not(None))


def _prepare_subnet(ctx: Context, change: RowChange[Subnet]) -> Subnet:
    before, subnet = change.before, change.after
    if before and change.alters(Subnet.segment_id):
        _check_move(ctx, before)
    if before and not before.segment_id:
        _check_segment(ctx, subnet, [])
        return subnet
    # The others matter to a subnet without a segment only if they have one.
    query = _SIBLINGS if subnet.segment_id else _SIBLINGS_ON_SEGMENTS
    siblings = ctx.tx.rows(Subnet, query, network=subnet.network_id)
    if before is None:
        _check_segment(ctx, subnet, siblings)
    elif change.alters(Subnet.gateway_ip):
        return _with_routes(subnet, siblings, before.gateway_ip)
    elif not change.asks_for(Subnet.host_routes):
        return subnet
    return _with_routes(subnet, siblings)


def _check_segment(ctx: Context, subnet: Subnet, siblings: Sequence[Subnet]) -> None:
    network_id, segment_id = subnet.network_id, subnet.segment_id
    if segment_id and records.get(ctx.elevated(), SEGMENT, segment_id).network_id != network_id:
        raise BadRequest(
            "NetworkIdsDontMatch",
            f"The subnet's network id, '{network_id}', doesn't match the network_id of segment "
            f"'{segment_id}'",
        )
    placed = [each for each in (subnet, *siblings) if _EVERYWHERE not in each.service_types]
    if len({each.segment_id is None for each in placed}) > 1:
        raise _mixed(network_id)


def _check_move(ctx: Context, subnet: Subnet) -> None:
    """Only the one subnet of a network's one segment can be given to it afterwards."""
    if len(ctx.tx.select(Subnet.network_id, [subnet.network_id])) > 1:
        raise _mixed(subnet.network_id)
    if subnet.segment_id:
        raise BadRequest(
            "SubnetSegmentAssociationChangeNotAllowed",
            "A subnet that is already associated with a segment cannot have its segment "
            "association changed.",
        )
    if len(ctx.tx.select(Segment.network_id, [subnet.network_id])) > 1:
        raise BadRequest(
            "NoUpdateSubnetWhenMultipleSegmentsOnNetwork",
            f"The network '{subnet.network_id}' has multiple segments, it is only possible to "
            "associate an existing subnet with a segment on networks with a single segment.",
        )


def _mixed(network_id: NetworkId) -> BadRequest:
    return BadRequest(
        "SubnetsNotAllAssociatedWithSegments",
        f"All of the subnets on network '{network_id}' must either all be associated with "
        "segments or all not associated with any segment.",
    )


def _with_routes(
    subnet: Subnet, siblings: Iterable[Subnet], former_gateway: str | None = None
) -> Subnet:
    """Its own routes, and one to each subnet on another segment that they do not cover."""
    recipients = [
        peer.cidr
        for peer in siblings
        if subnet.segment_id
        and peer.segment_id not in (None, subnet.segment_id)
        and peer.ip_version == subnet.ip_version
    ]
    routes = [
        r
        for r in subnet.host_routes
        if r["destination"] not in recipients or r["nexthop"] != former_gateway
    ]
    covering: list[Any] = [ip_network(route["destination"]) for route in routes]
    for cidr in recipients:
        if subnet.gateway_ip and not any(wide.supernet_of(ip_network(cidr)) for wide in covering):
            routes.append({"destination": cidr, "nexthop": subnet.gateway_ip})
    return subnet.with_routes(routes)


def _peers(ctx: Context, subnet: Subnet) -> list[Subnet]:
    found = ctx.tx.select(Subnet.network_id, [subnet.network_id] if subnet.segment_id else [])
    return [peer for peer in found if peer.id != subnet.id]


def _add_routes_to(ctx: Context, change: RowChange[Subnet]) -> None:
    for peer in [] if change.before else _peers(ctx, change.after):
        records.change(ctx, SUBNET, peer, _with_routes(peer, [change.after]))


def _remove_routes_to(ctx: Context, subnet: Subnet) -> None:
    for peer in _peers(ctx, subnet):
        route = {"destination": subnet.cidr, "nexthop": peer.gateway_ip}
        kept = [each for each in peer.host_routes if each != route]
        records.change(ctx, SUBNET, peer, replace(peer, host_routes=kept))


HOOKS = (
    Lifecycle(
        SUBNET, prepare=_prepare_subnet, after_write=_add_routes_to, before_delete=_remove_routes_to
    ),
)
