"""How a feature adds loops to the workers."""

from collections.abc import Callable
from dataclasses import dataclass

from deuteron.core.cluster.ring import Ring
from deuteron.core.config.plugins import Plugin
from deuteron.core.loops import Loop
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.ovn.southbound import Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.reconciler import Reconciler
from deuteron.core.runner import TransactionRunner


@dataclass(frozen=True)
class WorkerParts:
    runner: TransactionRunner
    reconciler: Reconciler
    ring: Ring
    # The clients of OVN's databases, and the replicas that they feed.
    north: Client
    nb: Northbound
    south: Client
    sb: Southbound


@dataclass(frozen=True)
class Observer:
    """Keeps SQL equal to something that OVN shows. An OVSDB update only tells it where to look."""

    name: str
    build: Callable[[WorkerParts], Loop]
    # It then asks the ring for its share. Otherwise only the worker that owns its name runs it.
    runs_on_every_worker: bool = False
    plugin: Plugin | None = None


@dataclass(frozen=True)
class Sender:
    build: Callable[[WorkerParts], OutboxSender]
    plugin: Plugin | None = None
