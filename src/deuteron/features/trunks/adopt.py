from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.ports.tables import Port
from deuteron.features.trunks import subports
from deuteron.features.trunks.api import TRUNKS


def translate(importer: Importer) -> None:
    for item in importer.items(TRUNKS):
        trunk = importer.add(importer.row_for(TRUNKS, item))
        if parent := importer.find(Port, trunk.port_id):
            importer.amend(replace(parent, trunk_id=trunk.id))
        for entry in item["sub_ports"]:
            if port := importer.find(Port, entry["port_id"]):
                port = subports.tagged(port, trunk, entry["segmentation_id"])
                importer.amend(port)
                # ML2/OVS leaves the tag out of the profile. Our answer is compared with this one.
                importer.cloud["ports"][port.id]["binding:profile"] = port.profile
