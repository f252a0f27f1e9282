"""What load balancers and Prometheus ask. None of it needs a token."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import falcon.asgi
from falcon.asgi import Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Metric,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from deuteron.core import backlog_stats
from deuteron.core.api import json_io
from deuteron.core.cluster import presence
from deuteron.core.config.api import Api
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable

PATHS = ("/healthcheck", "/readiness")

_TIMEOUT = 2.0


@dataclass(frozen=True)
class Health:
    settings: Api
    database: Database
    # Set while each is connected.
    links: Mapping[str, asyncio.Event]

    def add_routes(self, app: falcon.asgi.App[Request, Response]) -> None:
        for path, responder in zip(PATHS, (self._healthcheck, self._readiness), strict=True):
            app.add_route(path, SimpleNamespace(on_get=responder, on_head=responder))

    def monitor_app(self) -> falcon.asgi.App[Request, Response]:
        app = falcon.asgi.App()
        self.add_routes(app)
        app.add_route("/metrics", SimpleNamespace(on_get=self._metrics))
        return app

    @property
    def _is_disabled(self) -> bool:
        with contextlib.suppress(OSError):
            return (
                bool(self.settings.disable_by_file_path)
                and Path(self.settings.disable_by_file_path).exists()
            )
        return False

    async def _healthcheck(self, _req: Request, resp: Response) -> None:
        resp.content_type = falcon.MEDIA_TEXT
        resp.status, resp.text = (503, "DISABLED BY FILE") if self._is_disabled else (200, "OK")

    async def _readiness(self, _req: Request, resp: Response) -> None:
        parts = await self._parts() | {"enabled": not self._is_disabled}
        json_io.send(
            resp, {"ready": all(parts.values()), **parts}, 200 if all(parts.values()) else 503
        )

    async def _metrics(self, _req: Request, resp: Response) -> None:
        gauges, parts = await asyncio.gather(self._gauges(), self._parts())
        connected = GaugeMetricFamily(
            "deuteron_connected", "Whether each database answers", labels=["to"]
        )
        for name, is_up in parts.items():
            connected.add_metric([name], is_up)
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        registry.register(_Listed([connected, *gauges]))
        resp.content_type = CONTENT_TYPE_LATEST
        resp.data = await asyncio.to_thread(generate_latest, registry)

    async def _parts(self) -> dict[str, bool]:
        sql = False
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self.database.write(backlog_stats.try_writing), _TIMEOUT)
            sql = True
        return {"sql": sql, **{name: link.is_set() for name, link in self.links.items()}}

    async def _gauges(self) -> list[Metric]:
        """None without SQL."""
        with contextlib.suppress(Unavailable, TimeoutError):
            return await asyncio.wait_for(self.database.read(_gauges), _TIMEOUT)
        return []


@dataclass(eq=False)
class _Listed(Collector):
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _gauges(tx: Tx) -> list[Metric]:
    pending, frozen, outbox = backlog_stats.read(tx)
    size = GaugeMetricFamily(
        "deuteron_outbox_messages", "Messages not yet delivered", labels=["peer"]
    )
    age = GaugeMetricFamily("deuteron_outbox_age_seconds", "Age of the oldest one", labels=["peer"])
    for recipient, backlog in ({"nova": backlog_stats.Backlog(0, 0)} | outbox).items():
        size.add_metric([recipient], backlog.size)
        age.add_metric([recipient], backlog.age)
    return [
        GaugeMetricFamily(
            "deuteron_pending_keys", "Keys whose rows are not yet in NB", pending.size
        ),
        GaugeMetricFamily("deuteron_pending_age_seconds", "Age of the oldest one", pending.age),
        GaugeMetricFamily("deuteron_frozen_keys", "Keys for which NB is ahead of SQL", frozen),
        GaugeMetricFamily(
            "deuteron_workers",
            "Living workers on all hosts",
            presence.count_processes(presence.living_nodes(tx)),
        ),
        size,
        age,
    ]
