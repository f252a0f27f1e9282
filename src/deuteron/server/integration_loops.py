"""Builds the parts for those other services that the files ask for."""

from functools import partial

from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.loops import Loop
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.placement import Allocations
from deuteron.core.runner import TransactionRunner
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.networks.options import SEGMENTS_PLUGIN
from deuteron.features.qos.options import PLACEMENT_PLUGIN
from deuteron.integrations import designate, ironic, nova
from deuteron.integrations.placement import client, recovery
from deuteron.integrations.placement.allocations import PlacementAllocations
from deuteron.integrations.placement.reporter import Reporter
from deuteron.integrations.placement.writer import Writer


def senders(database: Database, settings: ServerSettings) -> list[OutboxSender]:
    found, others = [], settings.integrations
    if settings.compute_api:
        found.append(nova.sender(database, settings.compute_api))
    if settings.dns_api:
        found.append(designate.sender(database, settings.dns_api, settings.designate))
    if others.ironic_api:
        found.append(ironic.sender(database, others.ironic_api))
    if others.placement_api:
        found.append(recovery.sender(database, client.placement(others.placement_api)))
    if others.bus:
        from deuteron.integrations.bus import senders

        found += [senders.notifier(database, others.bus)] if others.notifies else []
        found += [senders.caster(database, others.bus)] if others.serves_agents else []
        if others.serves_agents and BGP_PLUGIN in settings.plugins:
            found.append(senders.dragent_caster(database, others.bus))
    return found


def allocations(settings: ServerSettings) -> Allocations | None:
    api = settings.integrations.placement_api
    return PlacementAllocations(client.placement(api)) if api else None


def reporting_loops(runner: TransactionRunner) -> dict[str, Loop]:
    """By name. One worker in the cloud runs each."""
    others, plugins = runner.settings.integrations, runner.settings.plugins
    if not (others.placement_api and plugins & {PLACEMENT_PLUGIN, SEGMENTS_PLUGIN}):
        return {}
    aggregates_api = others.aggregates_api if SEGMENTS_PLUGIN in plugins else None
    compute = client.nova(aggregates_api) if aggregates_api else None
    return {
        "placement": Reporter(runner, Writer(client.placement(others.placement_api), compute)).run
    }


def rpc_loops(runner: TransactionRunner) -> list[Loop]:
    others = runner.settings.integrations
    if not (others.bus and others.serves_agents):
        return []
    from deuteron.integrations.bus import rpc

    return [partial(rpc.serve, runner, others.bus)]
