"""Creates, changes and deletes BGP peers, and joins them to speakers."""

import sqlalchemy as sa

from deuteron.core.errors import BadRequest, Conflict, NotFound
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.bgp_speakers import news
from deuteron.features.bgp_speakers.tables import (
    PEER,
    Peer,
    PeerId,
    Speaker,
    SpeakerId,
    SpeakerPeer,
)

_UNLINK = SpeakerPeer.table.delete().where(
    SpeakerPeer.speaker_id == sa.bindparam("speaker"), SpeakerPeer.peer_id == sa.bindparam("peer")
)


def create(ctx: Context, request: PlainRequest) -> Peer:
    return records.add(ctx, PEER, _with_password(Peer().updated_from(request)))


def update(ctx: Context, peer: Peer, request: PlainRequest) -> None:
    wanted = peer.updated_from(request)
    if request.get("password") is not None and peer.auth_type == "none":
        raise NotFound("BgpPeerNotAuthenticated", f"BGP peer {peer.id} not authenticated.")
    records.change(ctx, PEER, peer, _with_password(wanted) if "password" in request else wanted)
    # An agent reads a password only when it gets the peer.
    for row in ctx.tx.select(SpeakerPeer.peer_id, [peer.id] * (wanted.password != peer.password)):
        _tell_removed(ctx, row.speaker_id, peer)
        _tell_added(ctx, row.speaker_id, peer)


def delete(ctx: Context, peer: Peer) -> None:
    for row in ctx.tx.select(SpeakerPeer.peer_id, [peer.id]):
        _tell_removed(ctx, row.speaker_id, peer)
    records.remove(ctx, PEER, peer)


def add(ctx: Context, speaker: Speaker, peer_id: PeerId) -> None:
    peer = references.lock(ctx, PEER, peer_id, speaker.project_id)
    present = [row.peer_id for row in ctx.tx.select(SpeakerPeer.speaker_id, [speaker.id])]
    if any(other.peer_ip == peer.peer_ip for other in ctx.tx.select(Peer.id, present)):
        raise Conflict(
            "DuplicateBgpPeerIpException",
            f"BGP Speaker {speaker.id} is already configured to peer with a BGP Peer at "
            f"{peer.peer_ip}, it cannot peer with BGP Peer {peer.id}.",
        )
    ctx.tx.insert(SpeakerPeer(speaker_id=speaker.id, peer_id=peer.id))
    _tell_added(ctx, speaker.id, peer)


def remove(ctx: Context, speaker: Speaker, peer_id: PeerId) -> None:
    peer = ctx.tx.find(Peer.id, peer_id)
    if not (peer and ctx.tx.count(_UNLINK, speaker=speaker.id, peer=peer_id)):
        raise NotFound(
            "BgpSpeakerPeerNotAssociated",
            f"BGP peer {peer_id} is not associated with BGP speaker {speaker.id}.",
        )
    _tell_removed(ctx, speaker.id, peer)


def _with_password(peer: Peer) -> Peer:
    if peer.auth_type == "md5" and not peer.password:
        raise BadRequest(
            "InvalidBgpPeerMd5Authentication",
            "A password must be supplied when using auth_type md5.",
        )
    return peer


def _tell_added(ctx: Context, speaker_id: SpeakerId, peer: Peer) -> None:
    payload = {"bgp_peer": {"speaker_id": speaker_id, "peer_id": peer.id}}
    news.tell_agents_of(ctx, speaker_id, "bgp_peer_association_end", payload)


def _tell_removed(ctx: Context, speaker_id: SpeakerId, peer: Peer) -> None:
    payload = {"bgp_peer": {"speaker_id": speaker_id, "peer_ip": peer.peer_ip}}
    news.tell_agents_of(ctx, speaker_id, "bgp_peer_disassociation_end", payload)
