"""One server process: the API, and the loops that keep OVN, SQL and Nova in step."""

import asyncio
import socket
import sys
from collections.abc import Collection, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

import uvicorn
import uvloop

from deuteron.api.app import create_app
from deuteron.api.protocol import limited_protocol
from deuteron.config.settings import ServerSettings
from deuteron.model.keys import Key
from deuteron.ovn import endpoints, neighbours
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.observers.balancers import BalancerObserver
from deuteron.ovn.observers.gateways import GatewayObserver
from deuteron.ovn.observers.hosts import ChassisHosts
from deuteron.ovn.observers.liveness import ping_chassis
from deuteron.ovn.observers.port_status import PortStatusObserver
from deuteron.ovn.reconciler import Reconciler
from deuteron.ovn.repair import Repairer
from deuteron.ovn.southbound import Southbound
from deuteron.ovsdb.client import Client
from deuteron.peers import nova
from deuteron.resources.machinery.cloud import Cloud
from deuteron.store.courier import Courier
from deuteron.store.database import Database

_SECONDS_TO_FINISH_REQUESTS = 5
# A write gives up the interpreter at each statement, and must get it back from a listing soon.
_LONGEST_TURN_OF_A_THREAD = 0.001


@dataclass(frozen=True)
class _Wake:
    reconciler: Reconciler
    couriers: Sequence[Courier]
    patience: float

    async def reconcile(self, keys: Collection[Key]) -> bool:
        return await self.reconciler.land(keys, self.patience)

    def deliver(self, peer: str) -> None:
        for courier in self.couriers:
            if courier.peer == peer:
                courier.has_work.set()


def build(settings: ServerSettings) -> tuple[Cloud, list[Coroutine[Any, Any, Any]]]:
    """The cloud that the API serves, and the loops that must run beside it."""
    database, patience = Database(settings.database.connection), settings.reconciling.ovn_wait
    nb, sb = Northbound(), Southbound()
    north = Client(endpoints.NORTHBOUND, endpoints.northbound(settings.ovsdb), nb.replica)
    south = Client(
        endpoints.SOUTHBOUND, endpoints.southbound(settings.ovsdb, leader_only=True), sb.replica
    )
    reconciler = Reconciler(database, north, nb)
    couriers = [neighbours.courier(database, south, reconciler)]
    if settings.compute_api:
        couriers.append(nova.courier(database, settings.compute_api))
    hosts = ChassisHosts(south, sb, patience)
    cloud = Cloud(database, settings, hosts, _Wake(reconciler, couriers, patience))
    repairer = Repairer(database, north, nb, reconciler, heal_drift=settings.reconciling.heal_drift)
    return cloud, [
        north.run(),
        south.run(),
        reconciler.run(),
        reconciler.receipts.run(),
        repairer.run(),
        PortStatusObserver(cloud, reconciler, (north, south), nb, sb).run(),
        ping_chassis(north, settings.networking.agent_down_time),
        GatewayObserver(cloud, south).run(),
        BalancerObserver(cloud, north, nb).run(),
        *(courier.run() for courier in couriers),
    ]


def run(settings: ServerSettings, listener: socket.socket) -> None:
    sys.setswitchinterval(_LONGEST_TURN_OF_A_THREAD)
    uvloop.run(_run(settings, listener))


async def _run(settings: ServerSettings, listener: socket.socket) -> None:
    cloud, loops = build(settings)
    config = uvicorn.Config(
        create_app(cloud),
        http=limited_protocol(settings.api.client_timeout),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
    )
    # Should a loop ever end, the worker ends with it and is replaced.
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(loop) for loop in loops]
        await uvicorn.Server(config).serve([listener])
        for task in tasks:
            task.cancel()
