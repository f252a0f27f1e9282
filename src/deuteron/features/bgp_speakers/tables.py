from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    NAME,
    WORD,
    Column,
    OwnedRow,
    TableRow,
    column,
    primary_id,
    reference,
)
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.agents.tables import ReportingAgent
from deuteron.features.ids import NetworkId

SpeakerId = NewType("SpeakerId", str)
PeerId = NewType("PeerId", str)


class Speaker(OwnedRow, table="bgp_speakers"):
    id: Column[SpeakerId] = primary_id()
    name: Column[str] = column(NAME)
    local_as: Column[int] = column(sa.BigInteger)
    ip_version: Column[int] = column(sa.Integer)
    advertise_floating_ip_host_routes: Column[bool] = column(sa.Boolean)
    advertise_tenant_networks: Column[bool] = column(sa.Boolean)


class Peer(OwnedRow, table="bgp_peers"):
    id: Column[PeerId] = primary_id()
    name: Column[str] = column(NAME)
    peer_ip: Column[str] = column(ADDRESS)
    remote_as: Column[int] = column(sa.BigInteger)
    auth_type: Column[str] = column(WORD)
    password: Column[str | None] = column(NAME, null=True)


class SpeakerPeer(TableRow, table="bgp_speaker_peers"):
    speaker_id: Column[SpeakerId] = reference("bgp_speakers", cascade=True, primary_key=True)
    peer_id: Column[PeerId] = reference("bgp_peers", cascade=True, primary_key=True, index=True)


class SpeakerNetwork(TableRow, table="bgp_speaker_networks"):
    speaker_id: Column[SpeakerId] = reference("bgp_speakers", cascade=True, primary_key=True)
    network_id: Column[NetworkId] = reference(
        "networks", cascade=True, primary_key=True, index=True
    )


class Dragent(ReportingAgent, table="bgp_agents"):
    # An agent runs one speaker at most.
    speaker_id: Column[SpeakerId | None] = reference("bgp_speakers", null=True, index=True)


SPEAKER = Kind(
    "bgp_speaker",
    Speaker.id,
    ("BgpSpeakerNotFound", "BGP speaker {id} could not be found."),
    is_own(Speaker),
)
PEER = Kind(
    "bgp_peer", Peer.id, ("BgpPeerNotFound", "BGP peer {id} could not be found."), is_own(Peer)
)
