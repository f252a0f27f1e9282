from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from deuteron.core import names
from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.adoption.ovn_snapshot import OvnSnapshot
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import binding, profiles, status
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import (
    FAILED,
    PORT_KEY,
    AddressPair,
    InactiveBinding,
    Port,
    ProvisioningBlock,
)
from deuteron.features.security_groups.tables import PortSecurityGroup
from deuteron.features.subnets.tables import PortAddress

# In an inventory, by port: its inactive bindings.
BINDINGS = "bindings"


def translate(importer: Importer) -> None:
    for item in importer.items(PORTS):
        port = importer.row_for(PORTS, item)
        importer.add(
            replace(
                port,
                has_dhcp_opts=bool(port.extra_dhcp_opts),
                is_external=profiles.is_external(port.vnic_type, port.profile),
                migrating_to=port.profile.get(profiles.MIGRATING_TO) or None,
                binding_refusal="Neutron could not bind it" if port.vif_type == FAILED else None,
            )
        )
        for entry in item["fixed_ips"]:
            importer.add(PortAddress(port_id=port.id).updated_from(entry))
        for pair in item.get("allowed_address_pairs") or ():
            importer.add(AddressPair(port_id=port.id).updated_from(pair))
        for group_id in item.get("security_groups") or ():
            importer.add(PortSecurityGroup(port_id=port.id, security_group_id=group_id))
        for inactive in importer.cloud[BINDINGS].get(port.id, {}).get("inactive", ()):
            importer.add(InactiveBinding(port_id=port.id).updated_from(inactive))


def _complete_bindings(importer: Importer) -> None:
    """Works out what a binding would have stored, once it is known which ports have their own."""
    carriers: dict[NetworkId, list[Segment]] = defaultdict(list)
    for segment in importer.rows(Segment):
        carriers[segment.network_id].append(segment)
    for port in importer.rows(Port):
        if port.is_bound and port.host:
            importer.amend(_located(importer.ovn, port, carriers[port.network_id]))
            if port.has_own_binding and port.status != status.ACTIVE:
                importer.add(ProvisioningBlock(port_id=port.id, entity=status.L2))


def _located(snapshot: OvnSnapshot, port: Port, carriers: Sequence[Segment]) -> Port:
    if port.vnic_type == "remote-managed":
        requested = snapshot.column(PORT_KEY, port.id, "options").get("requested-chassis", "")
        port = replace(port, card_host=requested.partition(",")[0] or None)
    name, is_in_ovn = port.card_host or port.host, port.vif_type not in binding.OUTSIDE_VIF_TYPES
    is_gateway = port.router_id and port.device_owner == names.ROUTER_GATEWAY_OWNER
    if is_gateway or (port.status == status.ACTIVE and is_in_ovn and not port.router_id):
        port = replace(port, up_on_host=name)
    host = snapshot.hosts.by_name.get(name)
    if host and is_in_ovn and not port.is_subport:
        port = replace(port, chassis=host.chassis)
    if port.has_own_binding and carriers:
        reached = (s for s in carriers if host and s.physical_network in (None, *host.physnets))
        port = replace(port, segment_id=next(reached, carriers[0]).id)
    return port


ADOPTER = Adopter(translate, complete=_complete_bindings)
