from deuteron.core.adoption.importer import Importer
from deuteron.features.external_ports.tables import InheritedChassis
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.routers.adopt import ranked_chassis


def translate(importer: Importer) -> None:
    """Neutron chose the chassis at random, and they answer DHCP requests now."""
    networks = {
        key: port.network_id
        for port in importer.rows(Port)
        if port.is_external
        for key in (PORT_KEY.key(port.id), NETWORK_KEY.key(port.network_id))
    }
    for key, network_id in networks.items():
        if ranked := ranked_chassis(importer.ovn.nb, key):
            importer.add(InheritedChassis(id=key.id, network_id=network_id, chassis=list(ranked)))
