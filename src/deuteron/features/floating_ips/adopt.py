from dataclasses import replace

from deuteron.core import names
from deuteron.core.adoption.importer import Importer
from deuteron.features.floating_ips.api import FLOATING_IPS
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import Port


def translate(importer: Importer) -> None:
    holders = {
        (port["device_id"], port["network_id"], entry["ip_address"]): port["id"]
        for port in importer.items(PORTS)
        if port["device_owner"] == names.FLOATING_IP_OWNER
        for entry in port["fixed_ips"]
    }
    for item in importer.items(FLOATING_IPS):
        row = importer.row_for(FLOATING_IPS, item)
        holder = holders.get((row.id, row.floating_network_id, row.floating_ip_address), "")
        nat = importer.ovn.nb.find(FLOATING_IP_KEY.anchor(row.id))
        port = importer.find(Port, row.port_id or "")
        was_up = (port and port.status == "ACTIVE") or (nat and nat["external_mac"])
        importer.add(replace(row, floating_port_id=holder, port_was_up=bool(was_up)))
