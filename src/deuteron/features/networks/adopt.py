from collections import defaultdict
from dataclasses import replace

from deuteron.core import names
from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.json import Json
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.reconcile.northbound import Northbound
from deuteron.features.ids import SegmentId
from deuteron.features.networks import ranges, segments
from deuteron.features.networks.api import NETWORKS
from deuteron.features.networks.options import NETWORK_TYPES
from deuteron.features.networks.ranges import SEGMENT_RANGES
from deuteron.features.networks.segments import PROVIDER_FIELDS, SegmentSpec
from deuteron.features.networks.tables import NETWORK_KEY, Network, Segment


def translate(importer: Importer) -> None:
    for item in importer.items(SEGMENT_RANGES):
        span = importer.row_for(SEGMENT_RANGES, item)
        importer.add(replace(span, project_id=item.get("project_id") or ""))
    # Neutron lists them only with the plug-in `segments`.
    listed: dict[str, list[Json]] = defaultdict(list)
    for item in importer.cloud.get("segments", {}).values():
        listed[item["network_id"]].append(item)
    for item in importer.items(NETWORKS):
        network = importer.add(importer.row_for(NETWORKS, item))
        for position, spec in enumerate(_specs(item)):
            segment = _segment(importer, network, spec, listed[network.id])
            importer.add(replace(segment, project_id=network.project_id, position=position))


def _specs(network: Json) -> list[SegmentSpec]:
    entries = (
        entry for entry in network.get("segments") or [network] if entry.get(PROVIDER_FIELDS[0])
    )
    return [SegmentSpec(*map(entry.get, PROVIDER_FIELDS)) for entry in entries]


def _segment(
    importer: Importer, network: Network, spec: SegmentSpec, listed: list[Json]
) -> Segment:
    if spec.network_type not in NETWORK_TYPES:
        reason = f"OVN cannot carry the network type {spec.network_type}"
        importer.report.refuse("networks", reason, network.id)
    created = network.created_at
    segment = Segment(network_id=network.id, created_at=created, updated_at=created)
    if shown := next((s for s in listed if tuple(map(s.get, spec._fields)) == spec), None):
        listed.remove(shown)
        segment = segment.updated_from(shown)
    elif spec.physical_network and (id_ := _localnet_id(importer.ovn.nb, network, spec)):
        segment = replace(segment, id=id_)
    return segments.with_spec(segment, spec)


def _localnet_id(nb: Northbound, network: Network, spec: SegmentSpec) -> SegmentId | None:
    """The name of a segment's localnet port has its id."""
    switch = nb.find(NETWORK_KEY.anchor(network.id))
    for port_uuid in switch["ports"] if switch else ():
        port = nb.replica.tables[nb_tables.SWITCH_PORT][port_uuid]
        is_alike = (port["options"].get("network_name"), port["tag_request"]) == spec[1:]
        if is_alike and port["name"].startswith(names.LOCALNET_PREFIX):
            return SegmentId(port["name"].removeprefix(names.LOCALNET_PREFIX))
    return None


ADOPTER = Adopter(translate, after_insert=lambda ctx, _importer: ranges.adopt_configured(ctx))
