"""Endpoint groups: the subnets at our end of a connection, or the prefixes at the peer's."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

from deuteron.core.errors import BadRequest
from deuteron.core.resources import records, references
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.features.ids import SubnetId
from deuteron.features.subnets.tables import SUBNET
from deuteron.features.vpn.tables import (
    ENDPOINT_GROUP,
    EndpointGroup,
    GroupEndpoint,
    SiteConnection,
)

OF_SUBNETS, OF_PREFIXES = "subnet", "cidr"


class GroupRequest(TypedDict):
    endpoints: list[str]


def create(ctx: Context, request: GroupRequest) -> EndpointGroup:
    group, endpoints = EndpointGroup().updated_from(request), request["endpoints"]
    if not endpoints:
        raise BadRequest(
            "MissingEndpointForEndpointGroup",
            f"No endpoints specified for endpoint group '{group.name}'",
        )
    for endpoint, count in Counter(endpoints).items():
        if count > 1:
            raise _invalid(group, endpoint, "Endpoints have to be unique")
        if group.type == OF_PREFIXES:
            _require(group, endpoint, v.PREFIX, "Invalid CIDR")
        elif group.type == OF_SUBNETS:
            _require(group, endpoint, v.UUID, "Invalid UUID")
    if group.type == OF_SUBNETS:
        _lock_subnets(ctx, group, [*map(SubnetId, endpoints)])
    group = records.add(ctx, ENDPOINT_GROUP, group)
    ctx.tx.insert(*(GroupEndpoint(group_id=group.id, endpoint=each) for each in endpoints))
    return group


def delete(ctx: Context, group: EndpointGroup) -> None:
    for end in (SiteConnection.local_ep_group_id, SiteConnection.peer_ep_group_id):
        if ctx.tx.find(end, group.id):
            raise BadRequest(
                "EndpointGroupInUse", f"Endpoint group {group.id} is in use and cannot be deleted"
            )
    records.remove(ctx, ENDPOINT_GROUP, group)


def _lock_subnets(ctx: Context, group: EndpointGroup, ids: Sequence[SubnetId]) -> None:
    usable = {subnet.id for subnet in references.find(ctx, SUBNET, ids, group.project_id)}
    usable &= records.lock_at_once(ctx, SUBNET, usable).keys()
    for id_ in (id_ for id_ in ids if id_ not in usable):
        raise BadRequest(
            "NonExistingSubnetInEndpointGroup", f"Subnet {id_} in endpoint group does not exist"
        )


def _require(group: EndpointGroup, endpoint: str, type_: v.Type, reason: str) -> None:
    try:
        type_.parse(endpoint)
    except v.Invalid:
        raise _invalid(group, endpoint, reason) from None


def _invalid(group: EndpointGroup, endpoint: str, reason: str) -> BadRequest:
    return BadRequest(
        "InvalidEndpointInEndpointGroup",
        f"Endpoint '{endpoint}' is invalid for group type '{group.type}': {reason}",
    )
