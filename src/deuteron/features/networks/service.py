"""A network's row is the lock for all addressing on it: subnets, ports and their addresses."""

from dataclasses import replace
from typing import TypedDict

from deuteron.core.errors import Conflict
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.networks import segments, zones
from deuteron.features.networks.options import SegmentOptions
from deuteron.features.networks.tables import NETWORK, SEGMENT_LIST, SHARING, Network, Segment
from deuteron.features.rbac import grants
from deuteron.features.rbac.extension_points import Shareable
from deuteron.features.rbac.tables import EVERYONE, EXTERNAL, SHARED, Grant
from deuteron.features.security_groups import groups


class NetworkRequest(TypedDict, total=False):
    shared: bool


def create(ctx: Context, request: NetworkRequest) -> Network:
    network = Network().updated_from(request)
    zones.check(ctx, network.availability_zone_hints)
    if wanted := segments.requested(ctx, request):
        chosen = segments.allocate(ctx, network.project_id, wanted)
    else:
        chosen = [segments.allocate_any(ctx, network.project_id, is_external=network.external)]
    mtu = segments.fitting_mtu(ctx.options(SegmentOptions), chosen, network.mtu)
    network = replace(network, mtu=mtu, is_default=network.external and network.is_default)
    if network.project_id:
        groups.default_group(ctx, network.project_id)
    segments.check_inner_tags(network, chosen)
    network = lifecycle.prepare(ctx, NETWORK, RowChange(None, network, request))
    network = records.add(ctx, NETWORK, network)
    for position, spec in enumerate(chosen):
        segments.store(ctx, network, spec, Segment(position=position, description=None))
    if request["shared"]:
        grants.publish(ctx, NETWORK, network)
    if network.external:
        grants.publish(ctx, NETWORK, network, EXTERNAL)
    if network.is_default:
        _require_no_other_default(ctx, network)
    lifecycle.after_write(ctx, NETWORK, RowChange(None, network, request))
    return network


def update(ctx: Context, network: Network, request: NetworkRequest) -> None:
    wanted = network.updated_from(request)
    also = [SEGMENT_LIST] if segments.update(ctx, network.id, request) else []
    if "mtu" in request:
        carriers = segments.of_network(ctx, network.id)
        mtu = segments.fitting_mtu(ctx.options(SegmentOptions), carriers, wanted.mtu)
        wanted = replace(wanted, mtu=mtu)
    if "shared" in request and _share(ctx, network, request["shared"]):
        also.append(SHARING)
    if wanted.external and not network.external:
        grants.publish(ctx, NETWORK, network, EXTERNAL)
    elif network.external and not wanted.external:
        _make_internal(ctx, network)
    wanted = replace(wanted, is_default=wanted.external and wanted.is_default)
    if wanted.is_default and not network.is_default:
        _require_no_other_default(ctx, network)
    wanted = lifecycle.prepare(ctx, NETWORK, RowChange(network, wanted, request))
    changed = records.change(ctx, NETWORK, network, wanted, also=also)
    lifecycle.after_write(ctx, NETWORK, RowChange(network, changed, request, also))


def delete(ctx: Context, network: Network) -> None:
    lifecycle.before_delete(ctx, NETWORK, network)
    segments.release(ctx, network.id)
    grants.forget(ctx, network.id)
    records.remove(ctx, NETWORK, network)


def _share(ctx: Context, network: Network, is_shared: bool) -> bool:
    if is_shared:
        return grants.publish(ctx, NETWORK, network)
    refusal = Conflict(
        "InvalidSharedSetting",
        f"Unable to reconfigure sharing settings for network {network.name}. "
        "Multiple projects are using it.",
    )
    return grants.unpublish(ctx, network, refusal)


def _make_internal(ctx: Context, network: Network) -> None:
    if grants.users(ctx, NETWORK, network.id, EXTERNAL):
        raise Conflict(
            "ExternalNetworkInUse",
            f"External network {network.id} cannot be updated to be made non-external, "
            "since it has existing gateway ports.",
        )
    grants.forget(ctx, network.id, [EXTERNAL])


def _require_no_other_default(ctx: Context, network: Network) -> None:
    ctx.tx.lock_named("default external network")
    for other in ctx.tx.select(Network.is_default, [True]):
        if other.id != network.id:
            raise Conflict(
                "DefaultExternalNetworkExists",
                f"A default external network already exists: {other.id}.",
            )


def _follow_grants(ctx: Context, network: Network) -> None:
    """A network is external for as long as any project may use it so."""
    is_external = bool(grants.targets(ctx, network.id, EXTERNAL))
    if network.external and not is_external:
        _make_internal(ctx, network)
    wanted = replace(network, external=is_external, is_default=is_external and network.is_default)
    records.change(ctx, NETWORK, network, wanted, also=[SHARING])


def _why_needed(network: Network, grant: Grant) -> str:
    is_public = grant.action == EXTERNAL and grant.target_project == EVERYONE
    reason = "Default external networks must be shared to everyone."
    return reason if is_public and network.is_default else ""


SHAREABLE = Shareable(
    NETWORK, (SHARED, EXTERNAL), why_needed=_why_needed, after_change=_follow_grants
)
