"""Builds the parts for those other services that the files ask for."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial

from deuteron.cluster.ring import Ring
from deuteron.config.peers import Peers
from deuteron.model.placement import Allocations
from deuteron.model.roles import Role
from deuteron.peers import ironic
from deuteron.peers.placement import client, recovery
from deuteron.peers.placement.allocations import PlacementAllocations
from deuteron.peers.placement.reporter import Reporter
from deuteron.peers.placement.writer import Writer
from deuteron.resources.machinery.cloud import Cloud
from deuteron.store.courier import Courier
from deuteron.store.database import Database


def couriers(database: Database, peers: Peers) -> list[Courier]:
    found = [ironic.courier(database, peers.ironic_api)] if peers.ironic_api else []
    if peers.placement_api:
        found.append(recovery.courier(database, client.placement(peers.placement_api)))
    if peers.bus:
        from deuteron.peers.bus import senders

        found += [senders.notifier(database, peers.bus)] if peers.notifies else []
        found += [senders.caster(database, peers.bus)] if peers.serves_agents else []
    return found


def allocations(peers: Peers) -> Allocations | None:
    api = peers.placement_api
    return PlacementAllocations(client.placement(api)) if api else None


def loops(
    cloud: Cloud, ring: Ring, roles: Collection[Role]
) -> list[Callable[[], Awaitable[object]]]:
    peers = cloud.settings.peers
    found: list[Callable[[], Awaitable[object]]] = []
    if peers.placement_api and (peers.reports_bandwidth or peers.aggregates_api):
        nova = client.nova(peers.aggregates_api) if peers.aggregates_api else None
        reporter = Reporter(cloud, Writer(client.placement(peers.placement_api), nova))
        found.append(partial(ring.while_owning, "placement", reporter.run))
    if peers.bus and peers.serves_agents and Role.RPC in roles:
        from deuteron.peers.bus import rpc

        found.append(partial(rpc.serve, cloud, peers.bus))
    return found
