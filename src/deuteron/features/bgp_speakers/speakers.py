"""Creates, changes and deletes speakers, and their networks."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from deuteron.core.errors import Conflict, NotFound
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.bgp_speakers import news, routes, scheduling
from deuteron.features.bgp_speakers.tables import (
    SPEAKER,
    Dragent,
    Speaker,
    SpeakerId,
    SpeakerNetwork,
)
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import NETWORK

_UNLINK = SpeakerNetwork.table.delete().where(
    SpeakerNetwork.speaker_id == sa.bindparam("speaker"),
    SpeakerNetwork.network_id == sa.bindparam("network"),
)


def create(ctx: Context, request: PlainRequest) -> Speaker:
    speaker = records.add(ctx, SPEAKER, Speaker().updated_from(request))
    scheduling.schedule(ctx)
    return speaker


def update(ctx: Context, speaker: Speaker, request: PlainRequest) -> None:
    with _announcing_changes(ctx, speaker.id):
        records.update(ctx, SPEAKER, speaker, request)


def delete(ctx: Context, speaker: Speaker) -> None:
    scheduling.lock(ctx)
    for agent in ctx.tx.select(Dragent.speaker_id, [speaker.id]):
        scheduling.assign(ctx, agent, None)
    records.remove(ctx, SPEAKER, speaker)
    scheduling.schedule(ctx)


def add_network(ctx: Context, speaker: Speaker, network_id: NetworkId) -> None:
    references.lock(ctx, NETWORK, network_id, speaker.project_id)
    row = SpeakerNetwork(speaker_id=speaker.id, network_id=network_id)
    if row in ctx.tx.select(SpeakerNetwork.speaker_id, [speaker.id]):
        raise Conflict(
            "BgpSpeakerNetworkBindingError",
            f"Network {network_id} is already bound to BgpSpeaker {speaker.id}.",
        )
    with _announcing_changes(ctx, speaker.id):
        ctx.tx.insert(row)


def remove_network(ctx: Context, speaker: Speaker, network_id: NetworkId) -> None:
    with _announcing_changes(ctx, speaker.id):
        if not ctx.tx.count(_UNLINK, speaker=speaker.id, network=network_id):
            raise NotFound(
                "BgpSpeakerNetworkNotAssociated",
                f"Network {network_id} is not associated with BGP speaker {speaker.id}.",
            )


@contextlib.contextmanager
def _announcing_changes(ctx: Context, speaker_id: SpeakerId) -> Iterator[None]:
    def destinations() -> set[str]:
        speaker = records.get(ctx, SPEAKER, speaker_id)
        return {route["destination"] for route in routes.of(ctx.tx, speaker)} if is_run else set()

    is_run = ctx.tx.find(Dragent.speaker_id, speaker_id)
    before = destinations()
    yield
    news.may_have_changed(ctx, before ^ destinations())
