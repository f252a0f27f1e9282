"""What neutron-bgp-dragent hears over the bus. It also asks for all of its state now and then."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core import outbox
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.bgp_speakers import routes
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.bgp_speakers.tables import (
    SPEAKER,
    Dragent,
    Peer,
    Speaker,
    SpeakerId,
    SpeakerPeer,
)

RECIPIENT = "dragents"

_HOSTING = sa.select(Dragent.table).where(Dragent.speaker_id.is_not(None))


def tell(ctx: Context, agents: Iterable[Dragent], method: str, payload: Json) -> None:
    for agent in agents:
        outbox.post(ctx.tx, RECIPIENT, agent.host, {"casts": [[agent.host, method, payload]]})


def tell_agents_of(ctx: Context, speaker_id: SpeakerId, method: str, payload: Json) -> None:
    tell(ctx, ctx.tx.select(Dragent.speaker_id, [speaker_id]), method, payload)


def has_listeners(ctx: Context) -> bool:
    return ctx.has(BGP_PLUGIN) and bool(ctx.tx.rows(Dragent, _HOSTING))


def may_have_changed(ctx: Context, destinations: Iterable[str]) -> None:
    """Their routes are looked up when the message leaves, so an old one cannot undo a newer one."""
    if listed := sorted(set(destinations)):
        outbox.post(ctx.tx, RECIPIENT, "routes", {"destinations": listed})


def with_casts(tx: Tx, messages: Sequence[OutboxMessage]) -> list[OutboxMessage]:
    """Each body then lists its casts: the host, the method and its payload."""
    return [
        replace(each, body={"casts": [*_about(tx, each.body["destinations"])]})
        if "destinations" in each.body
        else each
        for each in messages
    ]


def _about(tx: Tx, destinations: Sequence[str]) -> Iterator[tuple[str, str, Json]]:
    agents = tx.rows(Dragent, _HOSTING)
    for speaker in tx.select(Speaker.id, {each.speaker_id for each in agents if each.speaker_id}):
        present = routes.of(tx, speaker, destinations)
        gone = set(destinations) - {route["destination"] for route in present}
        absent = [{"destination": each, "next_hop": None} for each in sorted(gone)]
        for host in (agent.host for agent in agents if agent.speaker_id == speaker.id):
            for method, key, listed in (
                ("bgp_routes_withdrawal_end", "withdraw_routes", absent),
                ("bgp_routes_advertisement_end", "advertise_routes", present),
            ):
                if listed:
                    yield host, method, {key: {"speaker_id": speaker.id, "routes": listed}}


def whole_speaker(ctx: Context, speaker_id: SpeakerId) -> Json:
    speaker = records.get(ctx, SPEAKER, speaker_id)
    peer_ids = [row.peer_id for row in ctx.tx.select(SpeakerPeer.speaker_id, [speaker_id])]
    return {
        **{name: getattr(speaker, name) for name in ("id", "local_as", "project_id")},
        "peers": [*map(whole_peer, ctx.tx.select(Peer.id, peer_ids))],
        "advertised_routes": routes.of(ctx.tx, speaker),
    }


def whole_peer(peer: Peer) -> Json:
    return {name: getattr(peer, name) for name in ("peer_ip", "remote_as", "auth_type", "password")}
