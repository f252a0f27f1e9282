"""Keeps the agent's entry in its chassis' notes, from which the server builds `/agents`."""

import asyncio
import contextlib
import json
import random
import time
import uuid
from typing import NamedTuple, NoReturn

from deuteron.agent.bindings import CHASSIS_PRIVATE, GLOBAL, Bindings
from deuteron.agent.switch import Switch
from deuteron.core import loops, names
from deuteron.core.config.agent import Liveness
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.session import Disconnected

_MOST_MISPLUGGED = 50


class _Species(NamedTuple):
    """One of Neutron's two agents. We keep the id of the one whose files we are given."""

    keys: names.AgentKeys
    name: str
    # Makes a UUID of a chassis name that is none.
    namespace: uuid.UUID

    def id_on(self, chassis_name: str) -> str:
        try:
            chassis = uuid.UUID(chassis_name)
        except ValueError:
            chassis = uuid.uuid5(self.namespace, chassis_name)
        return str(uuid.uuid5(chassis, self.name))


_METADATA_AGENT = _Species(
    names.METADATA_AGENT_KEYS, "metadata_agent", uuid.UUID("d34bf9f6-da32-4871-9af8-15a4626b41ab")
)
_OVN_AGENT = _Species(
    names.OVN_AGENT_KEYS, "ovn_agent", uuid.UUID("fd7e0970-7164-11ed-80f0-00000003158a")
)


class Heartbeat:
    def __init__(self, settings: Liveness, bindings: Bindings, switch: Switch) -> None:
        self._bindings = bindings
        self._south = bindings.client
        self._switch = switch
        both = _METADATA_AGENT, _OVN_AGENT
        self._ours, self._other = reversed(both) if settings.is_ovn_agent else both
        # Every host hears a ping at the same moment, and they must not all write then.
        self._longest_delay = max(min(settings.agent_down_time // 3, 10), 3)
        # When the newest ping is to be answered. The first is answered at once.
        self._due: float | None = 0.0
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
        notes, keys = private["external_ids"], self._ours.keys
        wanted: dict[str, str | None] = {
            keys.id: self._ours.id_on(private["name"]),
            keys.last_ping_answered: str(cloud["nb_cfg"]),
            # The server passes it on to Nova in each binding.
            names.BRIDGE_KEY: self._switch.bridge_name,
            names.MISPLUGGED_KEY: self._misplugged(),
            **dict.fromkeys(self._other.keys),
        }
        edits = {key: value for key, value in wanted.items() if notes.get(key) != value}
        if not edits:
            self._due = None
            await self.changed.wait()
        elif edits.keys() == {keys.last_ping_answered} and (delay := self._delay()) > 0:
            await loops.wait(self.changed, delay)
        else:
            mutation = ops.map_edits("external_ids", edits)
            with contextlib.suppress(Disconnected):
                await self._south.transact(
                    [ops.mutate(CHASSIS_PRIVATE, private["_uuid"], *mutation)]
                )
                self._due = None

    def _misplugged(self) -> str | None:
        """For `explain`, which cannot see this host's switch."""
        faults = ((id_, self._switch.what_is_wrong_with(id_)) for id_ in self._bindings.unclaimed())
        found = sorted((port_id, fault) for port_id, fault in faults if fault)
        return json.dumps(dict(found[:_MOST_MISPLUGGED])) if found else None

    def _delay(self) -> float:
        if self._due is None:
            self._due = time.monotonic() + random.uniform(0, self._longest_delay)
        return self._due - time.monotonic()
