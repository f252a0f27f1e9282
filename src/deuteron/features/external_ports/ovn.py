"""A chassis answers DHCP and metadata for the ports that are outside of OVN.

It is that of the network's router. Otherwise it is one of the hosts that are set aside for it,
chosen for each port, or else a gateway host, chosen for the network.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import Key, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.networks.options import SwitchOptions
from deuteron.features.networks.ovn import ZONES, NetworkState, zone_hints
from deuteron.features.networks.tables import NETWORK_KEY, Network
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.routers import chassis_groups
from deuteron.features.routers.chassis_groups import group_of, group_rows
from deuteron.features.routers.tables import HIGHEST_PRIORITY, MOST_CHASSIS, GatewayHost

_PORT_PREFIX = "neutron-extport-"


class Choices(NamedTuple):
    """What decides the chassis on one network."""

    physical_network: str | None
    follows_a_router: bool
    hosts: Sequence[GatewayHost]
    drained: Collection[str]
    # By the id of the network or a port, Neutron's choice, which goes before ours.
    inherited: Mapping[str, Sequence[str]]

    @property
    def is_by_port(self) -> bool:
        return not self.follows_a_router and any(host.is_for_external_ports for host in self.hosts)


def network_rows(state: NetworkState, choices: Choices, settings: RowSettings) -> list[DesiredRow]:
    if choices.follows_a_router or choices.is_by_port:
        return []
    able = [host for host in choices.hosts if choices.physical_network in (None, *host.physnets)]
    key = NETWORK_KEY.key(state.network.id)
    return _group(key, state.network, able, choices, settings)


def port_rows(state: PortState, choices: Choices, settings: RowSettings) -> list[DesiredRow]:
    anchor, rows = PORT_KEY.anchor(state.port.id), []
    key = anchor.owner if choices.is_by_port else NETWORK_KEY.key(state.network.id)
    if choices.is_by_port:
        able = [host for host in choices.hosts if host.is_for_external_ports]
        rows = _group(key, state.network, able, choices, settings)
    return [*rows, DesiredRow(anchor, {"ha_chassis_group": group_of(key)})]


def _group(
    key: Key, network: Network, able: Sequence[GatewayHost], choices: Choices, settings: RowSettings
) -> list[DesiredRow]:
    wanted = set(
        network.availability_zone_hints or settings.of(SwitchOptions).default_availability_zones
    )
    # A host that comes or goes leaves the order of the others as it is.
    ranked = sorted(
        (host.chassis for host in able if (wanted & set(host.zones) if wanted else not host.zones)),
        key=lambda chassis: hashlib.sha1(f"{key.id} {chassis}".encode()).digest(),
    )
    # A drain never leaves the ports without a host.
    drained = {host.chassis for host in able if host.host in choices.drained}
    ranked = [chassis for chassis in ranked if chassis not in drained] or ranked
    kept = [chassis for chassis in choices.inherited.get(key.id, ()) if chassis in ranked]
    ranked = [*dict.fromkeys((*kept, *ranked))]
    priorities = {chassis: HIGHEST_PRIORITY - n for n, chassis in enumerate(ranked[:MOST_CHASSIS])}
    ids = {
        "neutron:network_id": network.id,
        ZONES: zone_hints(network.availability_zone_hints, settings),
    }
    prefix = _PORT_PREFIX if key.kind == PORT_KEY.name else names.SWITCH_PREFIX
    return group_rows(key, priorities, ids, prefix)


def _identify(row: Row) -> RowId | None:
    port = PORT_KEY.anchor_named(row["name"], _PORT_PREFIX)
    return port and group_of(port.owner)


OWNERSHIP = (
    Owned(chassis_groups.GROUP, identify=_identify),
    Owned(nb_tables.SWITCH_PORT, columns=["ha_chassis_group"]),
)
