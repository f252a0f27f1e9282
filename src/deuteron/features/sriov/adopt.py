from dataclasses import replace
from datetime import UTC, datetime

from deuteron.core.adoption.importer import Importer
from deuteron.features.sriov import nic_agents
from deuteron.features.sriov.tables import NicAgent


def translate(importer: Importer) -> None:
    """The agents keep their ids, and what operators have set."""
    for agent in importer.agents:
        if agent["agent_type"] == nic_agents.AGENT_TYPE:
            importer.add(
                replace(
                    NicAgent().updated_from(agent),
                    created_at=_seconds(agent["created_at"]),
                    started_at=_seconds(agent["started_at"]),
                    heard_at=_seconds(agent["heartbeat_timestamp"]),
                )
            )


def _seconds(shown: str) -> float:
    return datetime.fromisoformat(shown).replace(tzinfo=UTC).timestamp()
