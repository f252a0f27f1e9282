"""On a routed network each subnet is on one segment, and reaches the others through its gateway."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_network
from typing import Any

from deuteron.model.errors import BadRequest
from deuteron.resources.kinds import SEGMENT, SUBNET
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.store import tables as t
from deuteron.store.transaction import Record

# Such a subnet, for floating IPs, is on all of the segments.
_EVERYWHERE = "network:routed"


def check_segment(ctx: Context, subnet: Json, siblings: Sequence[Record]) -> None:
    network_id, segment_id = subnet["network_id"], subnet.get("segment_id")
    if segment_id and records.get(ctx.elevated(), SEGMENT, segment_id).network_id != network_id:
        raise BadRequest(
            "NetworkIdsDontMatch",
            f"The subnet's network id, '{network_id}', doesn't match the network_id of segment "
            f"'{segment_id}'",
        )
    placed = [
        each
        for each in (subnet, *(s._asdict() for s in siblings))
        if _EVERYWHERE not in each["service_types"]
    ]
    if len({each.get("segment_id") is None for each in placed}) > 1:
        raise _mixed(network_id)


def check_move(ctx: Context, subnet: Record, segment_id: str | None) -> None:
    """Only the one subnet of a network's one segment can be given to it afterwards."""
    if len(ctx.tx.select(t.subnets.c.network_id, [subnet.network_id])) > 1:
        raise _mixed(subnet.network_id)
    if subnet.segment_id:
        raise BadRequest(
            "SubnetSegmentAssociationChangeNotAllowed",
            "A subnet that is already associated with a segment cannot have its segment "
            "association changed.",
        )
    if len(ctx.tx.select(t.segments.c.network_id, [subnet.network_id])) > 1:
        raise BadRequest(
            "NoUpdateSubnetWhenMultipleSegmentsOnNetwork",
            f"The network '{subnet.network_id}' has multiple segments, it is only possible to "
            "associate an existing subnet with a segment on networks with a single segment.",
        )
    check_segment(ctx, {**subnet._asdict(), "segment_id": segment_id}, [])


def _mixed(network_id: str) -> BadRequest:
    return BadRequest(
        "SubnetsNotAllAssociatedWithSegments",
        f"All of the subnets on network '{network_id}' must either all be associated with "
        "segments or all not associated with any segment.",
    )


def host_routes(
    subnet: Json, siblings: Iterable[Record], former_gateway: str | None = None
) -> list[Json]:
    """Its own routes, and one to each subnet on another segment that they do not cover."""
    peers = [
        peer.cidr
        for peer in siblings
        if subnet.get("segment_id")
        and peer.segment_id not in (None, subnet["segment_id"])
        and peer.ip_version == subnet["ip_version"]
    ]
    routes = [
        r
        for r in subnet["host_routes"]
        if r["destination"] not in peers or r["nexthop"] != former_gateway
    ]
    covering: list[Any] = [ip_network(route["destination"]) for route in routes]
    missing = (
        cidr for cidr in peers if not any(wide.supernet_of(ip_network(cidr)) for wide in covering)
    )
    return routes + [
        {"destination": cidr, "nexthop": subnet["gateway_ip"]}
        for cidr in missing
        if subnet["gateway_ip"]
    ]


def follow_peer(ctx: Context, peer: Record, *, is_gone: bool) -> None:
    for subnet in ctx.tx.select(
        t.subnets.c.network_id, [peer.network_id] if peer.segment_id else []
    ):
        way_there = {"destination": peer.cidr, "nexthop": subnet.gateway_ip}
        routes = (
            [r for r in subnet.host_routes if r != way_there]
            if is_gone
            else host_routes(subnet._asdict(), [peer])
        )
        records.change(ctx, SUBNET, subnet, {"host_routes": routes})
