"""Flavors and service profiles name a router's provider. OVN is the only one."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.errors import BadRequest, Conflict, NotFound, Unavailable
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Field,
    PlainRequest,
    Resource,
)
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.standard import unowned
from deuteron.features.ids import FlavorId
from deuteron.features.routers.extension_points import ServiceProvider
from deuteron.features.routers.tables import (
    FLAVOR,
    SERVICE_PROFILE,
    Flavor,
    FlavorProfile,
    Router,
    ServiceProfile,
)

_ROUTERS = "L3_ROUTER_NAT"
_SERVICE_TYPES = (_ROUTERS, "FLAVORS", "CORE")
# Service profiles name a provider by its class in Neutron.
DRIVER = "neutron.services.ovn_l3.service_providers.ovn.OvnDriver"

_UNLINK = FlavorProfile.table.delete().where(
    FlavorProfile.flavor_id == sa.bindparam("flavor"),
    FlavorProfile.service_profile_id == sa.bindparam("profile"),
)


def check_for_router(ctx: Context, flavor_id: FlavorId) -> None:
    if not records.lock(ctx, FLAVOR, flavor_id).enabled:
        raise Unavailable("FlavorDisabled", "Flavor is not enabled.")
    links = ctx.tx.select(FlavorProfile.flavor_id, [flavor_id])
    if not links:
        raise _not_linked(flavor_id, "")
    profile = records.get(ctx, SERVICE_PROFILE, links[0].service_profile_id)
    if not profile.enabled:
        raise Unavailable("ServiceProfileDisabled", "Service Profile is not enabled.")
    _check_driver(profile.driver)


def _delete_flavor(ctx: Context, flavor: Flavor) -> None:
    if ctx.tx.select(Router.flavor_id, [flavor.id]):
        raise Conflict("FlavorInUse", f"Flavor {flavor.id} is used by some service instance.")
    records.remove(ctx, FLAVOR, flavor)


def _create_profile(ctx: Context, request: PlainRequest) -> ServiceProfile:
    profile = ServiceProfile().updated_from(request)
    if profile.driver:
        _check_driver(profile.driver)
    elif not profile.metainfo:
        raise BadRequest(
            "ServiceProfileEmpty", "Service Profile needs either a driver or metainfo."
        )
    return records.add(ctx, SERVICE_PROFILE, profile)


def _update_profile(ctx: Context, profile: ServiceProfile, request: PlainRequest) -> None:
    wanted = profile.updated_from(request)
    if "driver" in request and wanted.driver:
        _check_driver(wanted.driver)
    _require_unlinked(ctx, profile)
    records.change(ctx, SERVICE_PROFILE, profile, wanted)


def _create_flavor(ctx: Context, request: PlainRequest) -> Flavor:
    return records.add(ctx, FLAVOR, Flavor().updated_from(request))


def _delete_profile(ctx: Context, profile: ServiceProfile) -> None:
    _require_unlinked(ctx, profile)
    records.remove(ctx, SERVICE_PROFILE, profile)


def _link(ctx: Context, call: Call) -> Json:
    flavor_id = call.args["id"]
    profile = records.lock(ctx, SERVICE_PROFILE, call.body["service_profile"]["id"])
    if any(
        link.flavor_id == flavor_id
        for link in ctx.tx.select(FlavorProfile.service_profile_id, [profile.id])
    ):
        raise Conflict(
            "FlavorServiceProfileBindingExists",
            f"Service Profile {profile.id} is already associated with flavor {flavor_id}.",
        )
    ctx.tx.insert(FlavorProfile(flavor_id=flavor_id, service_profile_id=profile.id))
    return {"service_profile": {"id": flavor_id}}


def _unlink(ctx: Context, call: Call) -> None:
    if not ctx.tx.count(_UNLINK, flavor=call.args["id"], profile=call.args["child"]):
        raise _not_linked(call.args["id"], call.args["child"])


def _check_driver(driver: str) -> None:
    if driver != DRIVER:
        raise NotFound(
            "ServiceProfileDriverNotFound", f"Service Profile driver {driver} could not be found."
        )


def _require_unlinked(ctx: Context, profile: ServiceProfile) -> None:
    if ctx.tx.select(FlavorProfile.service_profile_id, [profile.id]):
        raise Conflict(
            "ServiceProfileInUse", f"Service Profile {profile.id} is used by some service instance."
        )


def _not_linked(flavor_id: FlavorId, profile_id: str) -> NotFound:
    return NotFound(
        "FlavorServiceProfileBindingNotFound",
        f"Service Profile {profile_id} is not associated with flavor {flavor_id}.",
    )


def _providers(ctx: Context, _call: Call) -> list[Json]:
    return [
        {"service_type": each.service_type, "name": each.name, "default": True}
        for each in (ServiceProvider(_ROUTERS, "ovn"), *ctx.registered(ServiceProvider))
        if not each.plugin or ctx.has(each.plugin)
    ]


def _fill_profiles(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, rows in ctx.tx.grouped(FlavorProfile.flavor_id, items).items():
        items[id_]["service_profiles"] = [row.service_profile_id for row in rows]


_COMMON = (
    *unowned(),
    Field("description", v.optional(v.text(1024)), ALWAYS, ""),
    Field("enabled", v.BOOLEAN, ALWAYS, True),
)

FLAVORS = Resource(
    FLAVOR,
    "flavors",
    "flavors",
    (
        *_COMMON,
        Field("name", v.NAME, ALWAYS, ""),
        Field("service_type", v.one_of(*_SERVICE_TYPES), ON_CREATE, REQUIRED),
        # As in Neutron, only the calls below change it.
        Field(
            "service_profiles",
            v.list_of(v.UUID),
            ALWAYS,
            [],
            fill=_fill_profiles,
        ),
    ),
    create=_create_flavor,
    update=lambda ctx, flavor, values: records.update(ctx, FLAVOR, flavor, values),
    delete=_delete_flavor,
)

SERVICE_PROFILES = Resource(
    SERVICE_PROFILE,
    "service_profiles",
    "service_profiles",
    (
        *_COMMON,
        Field("driver", v.text(1024), ALWAYS, ""),
        Field("metainfo", v.text(4096), ALWAYS, ""),
    ),
    create=_create_profile,
    update=_update_profile,
    delete=_delete_profile,
)

_LINKS = "flavors/{id}/service_profiles"
_A_PROFILE = v.object_of({"service_profile": v.object_of({"id": v.UUID})})

ENDPOINTS = (
    Endpoint(
        "POST",
        _LINKS,
        "create_flavor_service_profile",
        _link,
        status=201,
        body=_A_PROFILE,
        about=FLAVORS,
    ),
    Endpoint(
        "DELETE",
        f"{_LINKS}/{{child}}",
        "delete_flavor_service_profile",
        _unlink,
        status=204,
        about=FLAVORS,
    ),
    Endpoint(
        "GET",
        "service-providers",
        "get_service_provider",
        _providers,
        lists="service_providers",
    ),
)
