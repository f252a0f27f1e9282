"""Undoes a change of an allocation whose request never committed.

Nobody knows whether Placement made that change. So a server's allocation is compared with what its
ports account for, and corrected only if they differ by just such changes: any other difference may
be Nova's, which allocates before it tells us.
"""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial

from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.placement import AllocationChange
from deuteron.core.placement_consent import RECIPIENT
from deuteron.features.qos.allocations import accounted_for
from deuteron.integrations.placement.allocations import shifted
from deuteron.integrations.placement.client import Away, Client, Refused
from deuteron.integrations.throttled_log import ThrottledLog

log = logging.getLogger(__name__)

# After these, a refusal is taken to be final.
_ATTEMPTS = 30


def sender(database: Database, placement: Client) -> OutboxSender:
    failure_log = ThrottledLog(log, "Cannot change the allocations of failed requests back")

    async def send(messages: Sequence[OutboxMessage]) -> list[int]:
        settled = []
        for server_id in dict.fromkeys(message.subject for message in messages):
            its = [message for message in messages if message.subject == server_id]
            try:
                is_settled = await _recover(database, placement, its)
                failure_log.clear()
            except Away as error:
                failure_log.report(str(error))
                break
            except Refused as error:
                if is_settled := its[0].attempts >= _ATTEMPTS:
                    log.error("The allocation of server %s stays wrong: %s", server_id, error)
            settled += [message.id for message in its if is_settled]
        return settled

    return OutboxSender(database, RECIPIENT, send)


async def _recover(
    database: Database, placement: Client, messages: Sequence[OutboxMessage]
) -> bool:
    """The messages are of one server. Placement is read before SQL, so that a request under way
    either shows in SQL, or makes our write fail on the generation."""
    server_id, changes = (
        messages[0].subject,
        [AllocationChange(**message.body) for message in messages],
    )
    path = f"/allocations/{server_id}"
    now = wanted = await asyncio.to_thread(placement.call, "GET", path)
    if (accounted := await database.read(partial(_accounted, messages))) is None:
        return False
    for provider in {change.provider_id for change in changes} if now["allocations"] else ():
        held = now["allocations"].get(provider, {}).get("resources", {})
        amounts = [change.amounts for change in changes if change.provider_id == provider]
        surplus = {
            name: held.get(name, 0) - accounted.get(provider, {}).get(name, 0)
            for each in amounts
            for name in each
        }
        if not _is_a_sum_of_some(surplus, amounts):
            log.error(
                "Server %s holds %s of provider %s beyond its ports' needs. A failed request does "
                "not explain that, so it stays",
                *(server_id, surplus, provider),
            )
        elif any(surplus.values()):
            wanted = shifted(wanted, AllocationChange(server_id, provider, surplus), -1)
    if wanted != now:
        await asyncio.to_thread(placement.call, "PUT", path, wanted)
        log.info("The allocation of server %s is as it was before a failed request", server_id)
    return True


def _accounted(messages: Sequence[OutboxMessage], tx: Tx) -> Mapping[str, Mapping[str, int]] | None:
    """None while another request is changing it."""
    ours, server_id = {message.id for message in messages}, messages[0].subject
    others = tx.select(OutboxMessage.subject, [server_id])
    if any(other.recipient == RECIPIENT and other.id not in ours for other in others):
        return None
    return accounted_for(tx, server_id)


def _is_a_sum_of_some(total: Mapping[str, int], parts: Sequence[Mapping[str, int]]) -> bool:
    sums = {(0,) * len(total)}
    for part in parts:
        step = [part.get(name, 0) for name in total]
        sums |= {tuple(map(sum, zip(before, step, strict=True))) for before in sums}
    return tuple(total.values()) in sums
