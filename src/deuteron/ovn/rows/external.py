"""A chassis answers DHCP and metadata for the ports that are outside of OVN.

It is that of the network's router. Otherwise it is one of the hosts that are set aside for it,
chosen for each port, or else a gateway host, chosen for the network.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model.hosts import HIGHEST_PRIORITY, MOST_CHASSIS, GatewayHost
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.chassis_groups import ZONES, group_rows, zone_hints
from deuteron.ovn.rows.row import DesiredRow


@dataclass(frozen=True)
class Surroundings:
    network_id: str
    physical_network: str | None
    availability_zone_hints: list[str]
    follows_a_router: bool
    hosts: Sequence[GatewayHost]
    # By the id of the network or a port, Neutron's choice, which goes before ours.
    inherited: Mapping[str, Sequence[str]]

    def chooser(self, port_id: str) -> Key:
        """Whose group of chassis a port has."""
        if not self.follows_a_router and any(host.is_for_external_ports for host in self.hosts):
            return Key(KeyKind.PORT, port_id)
        return Key(KeyKind.NETWORK, self.network_id)


def chosen_rows(key: Key, around: Surroundings, settings: RowSettings) -> list[DesiredRow]:
    """None, unless the choice is this key's."""
    if around.follows_a_router or around.chooser(key.id) != key:
        return []
    if key.kind is KeyKind.PORT:
        able = [host for host in around.hosts if host.is_for_external_ports]
    else:
        able = [host for host in around.hosts if around.physical_network in (None, *host.physnets)]
    zones = set(around.availability_zone_hints or settings.default_availability_zones)
    # A host that comes or goes leaves the order of the others as it is.
    ranked = sorted(
        (host.chassis for host in able if (zones & set(host.zones) if zones else not host.zones)),
        key=lambda chassis: hashlib.sha1(f"{key.id} {chassis}".encode()).digest(),
    )
    kept = [chassis for chassis in around.inherited.get(key.id, ()) if chassis in ranked]
    ranked = [*dict.fromkeys((*kept, *ranked))]
    priorities = {chassis: HIGHEST_PRIORITY - n for n, chassis in enumerate(ranked[:MOST_CHASSIS])}
    ids = {
        "neutron:network_id": around.network_id,
        ZONES: zone_hints(around.availability_zone_hints, settings),
    }
    return group_rows(key, priorities, ids)
