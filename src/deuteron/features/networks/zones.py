"""Availability zones are those that gateway chassis say they are in."""

from collections.abc import Mapping, Sequence
from typing import Any

from deuteron.core.errors import NotFound
from deuteron.core.json import Json
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ON_CREATE, Field
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.kind import Kind
from deuteron.features.networks.options import SwitchOptions

_MOST_HINTS = 20


def fields(kind: Kind[Any, Any]) -> tuple[Field, ...]:
    def fill(ctx: Context, items: Mapping[Any, Json]) -> None:
        for item in items.values():
            item["availability_zones"] = of(ctx, item["availability_zones"])

    hints = v.list_of(v.TEXT, max_length=_MOST_HINTS)
    return (
        Field("availability_zone_hints", hints, ON_CREATE, []),
        Field(
            "availability_zones",
            hints,
            source=kind.table.c.availability_zone_hints.label(None),
            fill=fill,
        ),
    )


def of(ctx: Context, hints: Sequence[str]) -> Sequence[str]:
    return hints or ctx.options(SwitchOptions).default_availability_zones


def published_default(ctx: Context) -> Sequence[str]:
    """That of the newest files, so that workers with different files schedule alike."""
    settings = shared_settings.stored(ctx.tx) or ctx.settings.rows
    return settings.of(SwitchOptions).default_availability_zones


def check(ctx: Context, hints: Sequence[str]) -> None:
    if hints and (unknown := sorted(set(hints) - _known(ctx))):
        ctx.hosts.require_confirmed()
        raise NotFound(
            "AvailabilityZoneNotFound", f"AvailabilityZone {', '.join(unknown)} could not be found."
        )


def _known(ctx: Context) -> set[str]:
    return {zone for host in ctx.hosts.all() if host.is_gateway for zone in host.zones}


def _list(ctx: Context, _call: Call) -> list[Json]:
    ctx.hosts.require_confirmed()
    common = {"resource": "router", "state": "available"}
    return [{"name": zone, **common} for zone in sorted(_known(ctx))]


ENDPOINTS = (
    Endpoint(
        "GET", "availability_zones", "get_availability_zone", _list, lists="availability_zones"
    ),
)
