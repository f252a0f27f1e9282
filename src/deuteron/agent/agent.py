"""Runs the services that the files ask for on this host."""

import asyncio
from typing import Protocol

from deuteron.agent import metrics
from deuteron.agent.evpn.service import EvpnAgent
from deuteron.agent.local_host import LocalHost
from deuteron.agent.metadata import MetadataAgent
from deuteron.agent.monitor.service import HostMonitor
from deuteron.agent.ovn_bgp.service import OvnBgpAgent
from deuteron.agent.vpn.service import VpnAgent
from deuteron.core.config.agent import AgentSettings
from deuteron.core.ovsdb.client import Endpoint
from deuteron.core.systemd import notify_ready


class Service(Protocol):
    async def run(self) -> object: ...


async def run(settings: AgentSettings, southbound: Endpoint) -> None:
    host = LocalHost(settings, southbound)
    services: list[Service] = [host, HostMonitor(settings, host)]
    metrics.publish(settings.monitor)
    if settings.vpn:
        services.append(VpnAgent(settings.vpn, host))
    if settings.serves_ovn_bgp:
        services.append(OvnBgpAgent(settings.switch, host))
    if settings.evpn:
        services.append(EvpnAgent(settings.evpn, host))
    if settings.serves_metadata:
        services.append(metadata := MetadataAgent(settings, host))
        await metadata.start()
    # A host must finish booting while OVN is away.
    notify_ready()
    async with asyncio.TaskGroup() as group:
        for service in services:
            group.create_task(service.run())
