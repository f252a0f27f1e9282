"""A network is a switch; each segment on a physical network is a localnet port of it."""

from collections.abc import Sequence
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import GLOBAL_ROW, REVISION, DesiredRow, flag
from deuteron.features.networks.options import SwitchOptions
from deuteron.features.networks.tables import NETWORK_KEY, SEGMENT_KEY, Network, Segment

PHYSNET = "neutron:provnet-physical-network"
ZONES = "neutron:availability_zone_hints"
_NETWORK_TYPE = "neutron:provnet-network-type"


class NetworkState(NamedTuple):
    network: Network
    segments: list[Segment]


class SegmentState(NamedTuple):
    segment: Segment
    network: Network


def zone_hints(hints: Sequence[str], settings: RowSettings) -> str:
    return ",".join(hints or settings.of(SwitchOptions).default_availability_zones)


def network_rows(state: NetworkState, settings: RowSettings) -> list[DesiredRow]:
    network, options = state.network, settings.of(SwitchOptions)
    ids = {
        "neutron:network_name": network.name,
        "neutron:mtu": str(network.mtu),
        ZONES: zone_hints(network.availability_zone_hints, settings),
        _NETWORK_TYPE: "",
        REVISION: str(network.revision_number),
    }
    other_config = {
        "mcast_snoop": flag(options.igmp_snooping_enable),
        "mcast_flood_unregistered": flag(options.igmp_flood_unregistered),
        "vlan-passthru": flag(network.vlan_transparent or network.qinq),
    }
    if len(state.segments) == 1:
        (segment,) = state.segments
        ids[_NETWORK_TYPE] = segment.network_type
        if segment.physical_network:
            ids[PHYSNET] = segment.physical_network
            other_config["fdb_age_threshold"] = str(options.fdb_age_threshold)
    if network.external:
        other_config["broadcast-arps-to-all-routers"] = flag(options.broadcast_arps_to_all_routers)
    columns = {
        "name": names.switch_name(network.id),
        "external_ids": ids,
        "other_config": other_config,
    }
    return [DesiredRow(NETWORK_KEY.anchor(network.id), columns)]


def segment_rows(state: SegmentState, settings: RowSettings) -> list[DesiredRow]:
    segment, options = state.segment, settings.of(SwitchOptions)
    if segment.physical_network is None:
        return []
    columns = {
        "name": names.LOCALNET_PREFIX + segment.id,
        "type": "localnet",
        "addresses": {"unknown"},
        "tag_request": segment.segmentation_id,
        "options": {
            "network_name": segment.physical_network,
            "mcast_flood": flag(options.igmp_flood),
            "mcast_flood_reports": flag(options.igmp_flood_reports),
            "localnet_learn_fdb": flag(options.localnet_learn_fdb),
            # Older releases of OVN know 802.1ad only by this name.
            **({"ethtype": "802.11ad"} if state.network.qinq else {}),
        },
        "external_ids": {PHYSNET: segment.physical_network},
    }
    switch = NETWORK_KEY.anchor(segment.network_id)
    return [DesiredRow(SEGMENT_KEY.anchor(segment.id), columns, ((switch, "ports"),))]


def global_rows(_state: None, _extra: None, settings: RowSettings) -> list[DesiredRow]:
    options = {
        "ignore_lsp_down": flag(settings.of(SwitchOptions).ignore_lsp_down),
        "fdb_removal_limit": str(settings.of(SwitchOptions).fdb_removal_limit),
    }
    return [DesiredRow(GLOBAL_ROW, {"options": options})]


def _unless_set(_theirs: str | None, ours: str | None) -> bool:
    return not ours


OWNERSHIP = (
    Owned(
        nb_tables.SWITCH,
        identify=lambda row: NETWORK_KEY.anchor_named(row["name"], names.SWITCH_PREFIX),
        columns=["name"],
        maps={
            "external_ids": external_ids(
                "network_name mtu", ZONES, _NETWORK_TYPE, REVISION, PHYSNET
            ),
            "other_config": words(
                "mcast_snoop mcast_flood_unregistered vlan-passthru fdb_age_threshold "
                "broadcast-arps-to-all-routers"
            ),
        },
        containers={"ports": nb_tables.SWITCH_PORT},
        # Neutron keeps those of a network's first segment when a second one comes.
        equivalent={
            ("external_ids", PHYSNET): _unless_set,
            ("external_ids", _NETWORK_TYPE): _unless_set,
            ("other_config", "fdb_age_threshold"): _unless_set,
        },
    ),
    Owned(
        nb_tables.SWITCH_PORT,
        identify=lambda row: SEGMENT_KEY.anchor_named(row["name"], names.LOCALNET_PREFIX),
        columns=words("name type addresses tag_request"),
        maps={
            "external_ids": external_ids("", PHYSNET),
            "options": words(
                "network_name mcast_flood mcast_flood_reports localnet_learn_fdb ethtype"
            ),
        },
    ),
    Owned(nb_tables.GLOBAL, maps={"options": words("ignore_lsp_down fdb_removal_limit")}),
)
