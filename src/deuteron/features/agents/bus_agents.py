"""Agents that are known from their reports over the bus. A host has at most one of each type."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import msgspec

from deuteron.core.adoption.importer import Importer
from deuteron.core.clock import SharedTime
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.agents.extension_points import AgentSource
from deuteron.features.agents.tables import ReportingAgent

R = TypeVar("R", bound=ReportingAgent)

# The column behind each time that the API shows.
_TIMES = {"created_at": "created_at", "started_at": "started_at", "heartbeat_timestamp": "heard_at"}


@dataclass(frozen=True)
class BusAgents(Generic[R]):
    row_type: type[R]
    agent_type: str
    binary: str
    # The key in its configurations that names its physical networks.
    mappings: str
    is_served: Callable[[Context], object]
    after_report: Callable[[Context], None] = lambda _ctx: None

    def hooks(self) -> tuple[object, ...]:
        return (
            self,
            AgentSource(self.agent_type, self.shown, self._edit, self.forget),
            SharedTime(self.row_type.heard_at),
        )

    def everyone(self, ctx: Context) -> list[R]:
        agents = ctx.tx.rows(self.row_type) if self.is_served(ctx) else []
        return sorted(agents, key=lambda agent: agent.host)

    def on_host(self, ctx: Context, host: str) -> R | None:
        return ctx.tx.find(self.row_type.host, host) if self.is_served(ctx) else None

    def physnets(self, agent: R) -> frozenset[str]:
        return frozenset(agent.configurations.get(self.mappings, ()))

    def physnets_of_host(self, ctx: Context, host: str) -> frozenset[str]:
        return self.physnets(agent) if (agent := self.on_host(ctx, host)) else frozenset()

    def report(self, ctx: Context, host: str, configurations: Json, *, has_started: bool) -> str:
        """Returns what the agent was until now."""
        msgspec.convert(configurations.get(self.mappings, {}), dict[str, Any])
        now = ctx.tx.now
        ctx.tx.lock_named(f"agent:{host}"[:255])
        known = ctx.tx.find(self.row_type.host, host)
        agent = known or self.row_type(
            host=host, admin_state_up=True, created_at=now, started_at=now
        )
        started_at = now if has_started else agent.started_at
        heard = replace(agent, configurations=configurations, heard_at=now, started_at=started_at)
        if known is None:
            ctx.tx.insert(heard)
        else:
            ctx.tx.update(known, heard)
        self.after_report(ctx)
        return "new" if known is None else "alive" if is_alive(ctx, known) else "revived"

    def adopt(self, importer: Importer) -> None:
        """The agents keep their ids, and what operators have set."""
        for agent in importer.agents:
            if agent["agent_type"] == self.agent_type:
                times = {
                    column_: datetime.fromisoformat(agent[name]).replace(tzinfo=UTC).timestamp()
                    for name, column_ in _TIMES.items()
                }
                importer.add(self.row_type().updated_from(agent | times))

    def shown(self, ctx: Context) -> list[Json]:
        return [
            {
                "id": agent.id,
                "agent_type": self.agent_type,
                "binary": self.binary,
                "topic": "N/A",
                "host": agent.host,
                "alive": is_alive(ctx, agent),
                "admin_state_up": agent.admin_state_up,
                "availability_zone": None,
                "description": agent.description,
                "configurations": agent.configurations,
                **{
                    name: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(getattr(agent, column_)))
                    for name, column_ in _TIMES.items()
                },
            }
            for agent in self.everyone(ctx)
        ]

    def _edit(self, ctx: Context, agent_id: str, request: Json) -> None:
        for agent in ctx.tx.select(self.row_type.id, [agent_id]):
            ctx.tx.update(agent, agent.updated_from(request))

    def forget(self, ctx: Context, agent_id: str) -> None:
        """A living agent registers again."""
        ctx.tx.delete(self.row_type.id, [agent_id])


def is_alive(ctx: Context, agent: ReportingAgent) -> bool:
    return bool(ctx.tx.now - agent.heard_at < ctx.settings.reconciling.agent_down_time)
