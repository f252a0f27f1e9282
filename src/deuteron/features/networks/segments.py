"""Checks and allocates segments. The unique `claim` column settles who gets one."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core.config.parsers import MAX_VLAN, MAX_VNI
from deuteron.core.errors import BadRequest, Conflict, Unavailable, bad_request, invalid_input
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import NetworkId
from deuteron.features.networks import ranges
from deuteron.features.networks.options import SegmentOptions
from deuteron.features.networks.tables import SEGMENT, Network, Segment

PROVIDER_FIELDS = ("provider:network_type", "provider:physical_network", "provider:segmentation_id")

_IP_HEADER = {"4": 20, "6": 40}
_VXLAN_HEADER = 30
_RANDOM_TRIES = 8
_FIRST_WINDOW = 100

_TAKEN_IDS = sa.select(Segment.segmentation_id).where(
    Segment.network_type == sa.bindparam("type"),
    Segment.physical_network.is_not_distinct_from(sa.bindparam("physnet")),
)


class SegmentSpec(NamedTuple):
    network_type: str
    physical_network: str | None = None
    segmentation_id: int | None = None

    @property
    def claim(self) -> str | None:
        if self.network_type == "local":
            return None
        return f"{self.network_type}:{self.segmentation_id or ''}:{self.physical_network or ''}"


def of_network(ctx: Context, network_id: NetworkId) -> list[Segment]:
    return sorted(ctx.tx.select(Segment.network_id, [network_id]), key=lambda s: s.position)


def requested(ctx: Context, values: Mapping[str, Any]) -> list[SegmentSpec] | None:
    """The segments that a new network asks for, some perhaps without an id. None: any will do."""
    if any(values.get(name) is not None for name in PROVIDER_FIELDS):
        if "segments" in values:
            raise BadRequest(
                "SegmentsSetInConjunctionWithProviders",
                "Segments and provider values cannot both be set.",
            )
        return [checked(ctx, values)]
    if values.get("segments"):
        found = [checked(ctx, entry) for entry in values["segments"]]
        complete = [s for s in found if s.segmentation_id or s.network_type == "flat"]
        if len(set(complete)) < len(complete):
            raise BadRequest("SegmentsContainDuplicateEntry", "Duplicate segment entry in request.")
        return found
    return None


def allocate_any(ctx: Context, project_id: str, *, is_external: bool) -> SegmentSpec:
    """Of the first type that has a free id. `flat` has no ids, so as in Neutron it is skipped."""
    settings = ctx.options(SegmentOptions)
    types = settings.project_network_types
    if is_external and settings.external_network_type:
        types = (settings.external_network_type,)
    return _first_free(ctx, project_id, [SegmentSpec(network_type) for network_type in types], [])


def allocate(ctx: Context, project_id: str, wanted: Sequence[SegmentSpec]) -> list[SegmentSpec]:
    chosen: list[SegmentSpec] = []
    for segment in wanted:
        if segment.segmentation_id is None and segment.network_type != "flat":
            segment = _first_free(ctx, project_id, [segment], [*wanted, *chosen])
        else:
            _require_free(ctx, segment)
        chosen.append(segment)
    return chosen


def store(ctx: Context, network: Network, spec: SegmentSpec, segment: Segment) -> Segment:
    segment = replace(segment, network_id=network.id, project_id=network.project_id)
    segment = records.add(ctx, SEGMENT, with_spec(segment, spec))
    lifecycle.after_write(ctx, SEGMENT, RowChange(None, segment))
    return segment


def remove(ctx: Context, segment: Segment) -> None:
    lifecycle.before_delete(ctx, SEGMENT, segment)
    records.remove(ctx, SEGMENT, segment)


def with_spec(segment: Segment, spec: SegmentSpec) -> Segment:
    return replace(
        segment,
        network_type=spec.network_type,
        physical_network=spec.physical_network,
        segmentation_id=spec.segmentation_id,
        claim=spec.claim,
    )


def update(ctx: Context, network_id: NetworkId, values: Mapping[str, Any]) -> bool:
    """Only a VLAN's id can change. Returns whether it did."""
    network_type, physnet, new_tag = (values.get(name) for name in PROVIDER_FIELDS)
    if not values.keys() & {"segments", *PROVIDER_FIELDS}:
        return False
    if not (carriers := of_network(ctx, network_id)):
        raise invalid_input("The network has no segment")
    current, *others = carriers
    if values.get("segments") is not None or (
        network_type not in (None, current.network_type)
        or physnet not in (None, current.physical_network)
    ):
        raise invalid_input(
            "Plugin does not support updating the following provider network attributes: "
            "provider:network_type, provider:physical_network"
        )
    if not new_tag or (new_tag == current.segmentation_id and not others):
        return False
    if others:
        raise invalid_input(
            "Provider network attributes can be updated only in provider networks "
            "with a single segment."
        )
    if current.network_type != "vlan":
        raise invalid_input("Only VLAN type networks can be updated.")
    segment = SegmentSpec("vlan", current.physical_network, new_tag)
    _check_vlan(ctx, segment)
    _require_free(ctx, segment)
    changed = records.change(ctx, SEGMENT, current, with_spec(current, segment))
    lifecycle.after_write(ctx, SEGMENT, RowChange(current, changed))
    return True


def release(ctx: Context, network_id: NetworkId) -> None:
    for segment in of_network(ctx, network_id):
        remove(ctx, segment)


def check_inner_tags(network: Network, carriers: Sequence[SegmentSpec]) -> None:
    """The segments must be able to carry the guests' own tags, if the network promises that."""
    types = {segment.network_type for segment in carriers}
    if network.vlan_transparent and network.qinq:
        raise bad_request(
            "network",
            "Attributes 'vlan_transparent' and 'qinq' can not be set to True for the same network.",
        )
    if network.vlan_transparent and "flat" in types:
        raise BadRequest(
            "VlanTransparencyDriverError", "Backend does not support VLAN Transparency."
        )
    if network.qinq and types != {"vlan"}:
        raise BadRequest("VlanQinqDriverError", "Backend does not support VLAN QinQ.")


def fitting_mtu(
    settings: SegmentOptions, carriers: Sequence[SegmentSpec | Segment], requested: int
) -> int:
    """0 asks for the largest that all of the segments carry."""

    def mtu(segment: SegmentSpec | Segment) -> int:
        headers = {"geneve": settings.max_header_size, "vxlan": _VXLAN_HEADER}
        if segment.network_type in headers:
            path = min(settings.global_physnet_mtu, settings.path_mtu or 65535)
            return path - _IP_HEADER[settings.overlay_ip_version] - headers[segment.network_type]
        own = settings.physical_network_mtus.get(segment.physical_network or "")
        return min(settings.global_physnet_mtu, own or 65535)

    largest = min(map(mtu, carriers), default=settings.global_physnet_mtu)
    if requested > largest:
        raise invalid_input(f"Requested MTU is too big, maximum is {largest}")
    return requested or largest


def checked(ctx: Context, values: Mapping[str, Any]) -> SegmentSpec:
    settings = ctx.options(SegmentOptions)
    network_type, physnet, tag = (values.get(name) for name in PROVIDER_FIELDS)
    if network_type is None:
        raise invalid_input("network_type required")
    if network_type not in settings.type_drivers:
        raise invalid_input(f"network_type value '{network_type}' not supported")
    segment = SegmentSpec(network_type, physnet or None, tag)
    if network_type == "vlan":
        _check_vlan(ctx, segment)
        return segment
    if network_type == "flat":
        _check_flat(settings, segment)
    elif network_type == "local" and physnet:
        raise invalid_input("physical_network prohibited for local provider network")
    elif physnet:
        raise invalid_input(f"provider:physical_network specified for {network_type} network")
    if tag and network_type in ("flat", "local"):
        raise invalid_input(f"segmentation_id prohibited for {network_type} provider network")
    if tag and not 1 <= tag <= MAX_VNI:
        raise invalid_input(f"segmentation_id out of range (1 through {MAX_VNI})")
    return segment._replace(segmentation_id=tag or None)


def _check_vlan(ctx: Context, segment: SegmentSpec) -> None:
    _, physnet, tag = segment
    if physnet is None:
        if tag is not None:
            raise invalid_input(
                "segmentation_id requires physical_network for VLAN provider network"
            )
    elif all(span.physical_network != physnet for span in ranges.of_type(ctx, "vlan")):
        raise invalid_input(f"physical_network '{physnet}' unknown for VLAN provider network")
    elif tag is not None and not 1 <= tag <= MAX_VLAN:
        raise invalid_input(f"segmentation_id out of range (1 through {MAX_VLAN})")


def _check_flat(settings: SegmentOptions, segment: SegmentSpec) -> None:
    physnet = segment.physical_network
    if physnet is None:
        raise invalid_input("physical_network required for flat provider network")
    if not settings.flat_networks:
        raise invalid_input("Flat provider networks are disabled")
    if not {"*", physnet} & set(settings.flat_networks):
        raise invalid_input(f"physical_network '{physnet}' unknown for flat provider network")


def _is_free(ctx: Context, segment: SegmentSpec) -> bool:
    return not ctx.tx.select(Segment.claim, [segment.claim])


def _require_free(ctx: Context, segment: SegmentSpec) -> None:
    if _is_free(ctx, segment):
        return
    network_type, physnet, tag = segment
    if network_type == "flat":
        raise Conflict(
            "FlatNetworkInUse",
            f"Unable to create the flat network. Physical network {physnet} is in use.",
        )
    if network_type == "vlan":
        raise Conflict(
            "VlanIdInUse",
            "Unable to create the network. "
            f"The VLAN {tag} on physical network {physnet} is in use.",
        )
    raise Conflict("TunnelIdInUse", f"Unable to create the network. The tunnel ID {tag} is in use.")


def _first_free(
    ctx: Context, project_id: str, choices: Sequence[SegmentSpec], spoken_for: Sequence[SegmentSpec]
) -> SegmentSpec:
    for choice in choices:
        if choice.network_type == "local":
            return choice
        for segment in _free_segments(ctx, project_id, choice):
            if segment not in spoken_for:
                return segment
    raise Unavailable(
        "NoNetworkAvailable",
        "Unable to create the network. No project network is available for allocation.",
    )


def _free_segments(ctx: Context, project_id: str, partial: SegmentSpec) -> Iterator[SegmentSpec]:
    """Low ids first, but at random, so that concurrent requests seldom meet; then all the rest."""
    for physnet, ids in ranges.open_to(ctx, project_id, partial.network_type):
        if partial.physical_network not in (None, physnet):
            continue
        for doublings in range((len(ids) // _FIRST_WINDOW).bit_length() + 1):
            window = ids[: _FIRST_WINDOW << doublings]
            tries = random.sample(window, min(len(window), _RANDOM_TRIES))
            tried = [SegmentSpec(partial.network_type, physnet, id_) for id_ in tries]
            held = {row.claim for row in ctx.tx.select(Segment.claim, (s.claim for s in tried))}
            yield from (segment for segment in tried if segment.claim not in held)
        taken = set(ctx.tx.values(_TAKEN_IDS, type=partial.network_type, physnet=physnet))
        yield from (
            SegmentSpec(partial.network_type, physnet, id_) for id_ in ids if id_ not in taken
        )
