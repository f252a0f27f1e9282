"""Keeps the agent's entries in its chassis' notes, from which the server builds `/agents`."""

import asyncio
import contextlib
import random
import time
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

from deuteron.agent.bindings import CHASSIS_PRIVATE, GLOBAL
from deuteron.core import loops, names
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Row
from deuteron.core.ovsdb.session import Disconnected

# Gets the chassis' row of Chassis_Private. A value of None removes a note.
NoteSource = Callable[[Row], Mapping[str, str | None]]

# As a note's value: the number of the newest ping.
PING = "$ping"


class Identity(NamedTuple):
    """That of one of Neutron's agents. We keep the id of the one whose files we are given."""

    keys: names.AgentKeys
    name: str
    # Makes a UUID of a chassis name that is none.
    namespace: uuid.UUID

    def notes(self, chassis_name: str) -> dict[str, str | None]:
        try:
            chassis = uuid.UUID(chassis_name)
        except ValueError:
            chassis = uuid.uuid5(self.namespace, chassis_name)
        return {
            self.keys.id: str(uuid.uuid5(chassis, self.name)),
            self.keys.last_ping_answered: PING,
        }


class Heartbeat:
    def __init__(self, south: Client, agent_down_time: int) -> None:
        self._south = south
        # Every host hears a ping at the same moment, and they must not all write then.
        self._longest_delay = max(min(agent_down_time // 3, 10), 3)
        # When the newest ping is to be answered. The first is answered at once.
        self._due: float | None = 0.0
        self.sources: list[NoteSource] = []
        self.changed = asyncio.Event()

    async def run(self) -> NoReturn:
        await loops.forever("Reporting to SB", self._step)

    async def _step(self) -> None:
        await self._south.connected.wait()
        self.changed.clear()
        replica = self._south.replica
        private, cloud = replica.only_row(CHASSIS_PRIVATE), replica.only_row(GLOBAL)
        if not (private and cloud):
            await self.changed.wait()
            return

        wanted = {key: value for source in self.sources for key, value in source(private).items()}
        answers = {key: str(cloud["nb_cfg"]) for key, value in wanted.items() if value == PING}
        notes = private["external_ids"]
        edits = {key: value for key, value in (wanted | answers).items() if notes.get(key) != value}
        # Migrations ping in bursts, and an agent that is three behind counts as dead.
        is_one_behind = all(notes.get(key) == str(cloud["nb_cfg"] - 1) for key in edits)
        if not edits:
            self._due = None
            await self.changed.wait()
        elif edits.keys() <= answers.keys() and is_one_behind and (delay := self._delay()) > 0:
            await loops.wait(self.changed, delay)
        else:
            mutation = ops.map_edits("external_ids", edits)
            with contextlib.suppress(Disconnected):
                await self._south.transact(
                    [ops.mutate(CHASSIS_PRIVATE, private["_uuid"], *mutation)]
                )
                self._due = None

    def _delay(self) -> float:
        if self._due is None:
            self._due = time.monotonic() + random.uniform(0, self._longest_delay)
        return self._due - time.monotonic()
