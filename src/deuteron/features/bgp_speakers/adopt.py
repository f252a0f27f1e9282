from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.bgp_speakers import scheduling
from deuteron.features.bgp_speakers.api import BGP_PEERS, BGP_SPEAKERS
from deuteron.features.bgp_speakers.tables import Dragent, SpeakerNetwork, SpeakerPeer


def translate(importer: Importer) -> None:
    importer.carry(BGP_SPEAKERS)
    importer.carry(BGP_PEERS)
    scheduling.DRAGENTS.adopt(importer)
    for item in importer.items(BGP_PEERS):
        if item["auth_type"] != "none":
            reason = "Neutron shows no password; set it again before its agent next starts"
            importer.report.lose("bgp_peers.password", reason, item["id"])
    for item in importer.items(BGP_SPEAKERS):
        for peer_id in item["peers"]:
            importer.add(SpeakerPeer(speaker_id=item["id"], peer_id=peer_id))
        for network_id in item["networks"]:
            importer.add(SpeakerNetwork(speaker_id=item["id"], network_id=network_id))
        for shown in importer.ask(f"bgp-speakers/{item['id']}/bgp-dragents") or ():
            if agent := importer.find(Dragent, shown["id"]):
                importer.amend(replace(agent, speaker_id=item["id"]))
