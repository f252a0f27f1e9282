"""A network is a switch; each segment on a physical network is a localnet port of it."""

from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows import pvlan
from deuteron.ovn.rows.chassis_groups import ZONES, group_rows, zone_hints
from deuteron.ovn.rows.external import Surroundings, chosen_rows
from deuteron.ovn.rows.row import REVISION, DesiredRow, anchor, flag

PHYSNET = "neutron:provnet-physical-network"


@dataclass(frozen=True)
class Segment:
    id: str
    network_id: str
    network_type: str
    physical_network: str | None
    segmentation_id: int | None
    qinq: bool


@dataclass(frozen=True)
class Network:
    id: str
    name: str
    revision_number: int
    mtu: int
    external: bool
    availability_zone_hints: list[str]
    segments: list[Segment]
    # The router that it follows, so that ports outside OVN are served where its gateway is.
    router_id: str | None
    priorities: dict[str, int]
    # None: it has no external port.
    surroundings: Surroundings | None
    vlan_transparent: bool
    qinq: bool
    pvlan: bool
    communities: list[str]


def network_rows(network: Network, settings: RowSettings) -> list[DesiredRow]:
    external_ids = {
        "neutron:network_name": network.name,
        "neutron:mtu": str(network.mtu),
        ZONES: zone_hints(network.availability_zone_hints, settings),
        "neutron:provnet-network-type": "",
        REVISION: str(network.revision_number),
    }
    other_config = {
        "mcast_snoop": flag(settings.igmp_snooping_enable),
        "mcast_flood_unregistered": flag(settings.igmp_flood_unregistered),
        "vlan-passthru": flag(network.vlan_transparent or network.qinq),
    }
    if len(network.segments) == 1:
        (segment,) = network.segments
        external_ids["neutron:provnet-network-type"] = segment.network_type
        if segment.physical_network:
            external_ids[PHYSNET] = segment.physical_network
            other_config["fdb_age_threshold"] = str(settings.fdb_age_threshold)
    if network.external:
        other_config["broadcast-arps-to-all-routers"] = flag(settings.broadcast_arps_to_all_routers)
    columns = {"external_ids": external_ids, "other_config": other_config}
    switch = anchor(KeyKind.NETWORK, network.id)
    rows = [DesiredRow(switch, {"name": names.switch_name(network.id), **columns})]
    if network.router_id:
        ids = {"neutron:network_id": network.id, "neutron:router_id": network.router_id}
        rows += group_rows(switch.owner, network.priorities, {**ids, ZONES: external_ids[ZONES]})
    if network.surroundings:
        rows += chosen_rows(switch.owner, network.surroundings, settings)
    if network.pvlan and settings.has_pvlan:
        rows += pvlan.network_rows(network.id, network.communities)
    return rows


def segment_rows(segment: Segment, settings: RowSettings) -> list[DesiredRow]:
    if segment.physical_network is None:
        return []
    columns = {
        "name": names.LOCALNET_PREFIX + segment.id,
        "type": "localnet",
        "addresses": {"unknown"},
        "tag_request": segment.segmentation_id,
        "options": {
            "network_name": segment.physical_network,
            "mcast_flood": flag(settings.igmp_flood),
            "mcast_flood_reports": flag(settings.igmp_flood_reports),
            "localnet_learn_fdb": flag(settings.localnet_learn_fdb),
            # Older releases of OVN know 802.1ad only by this name.
            **({"ethtype": "802.11ad"} if segment.qinq else {}),
        },
        "external_ids": {PHYSNET: segment.physical_network},
    }
    switch = anchor(KeyKind.NETWORK, segment.network_id)
    return [DesiredRow(anchor(KeyKind.SEGMENT, segment.id), columns, ((switch, "ports"),))]
