"""The rows of networks, their segments and subnets, and what those draw on."""

from collections import defaultdict

from deuteron.config.settings import NETWORK_TYPES, ServerSettings
from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.ops.adopt.fabric import Fabric
from deuteron.ops.adopt.rows import Rows
from deuteron.resources.machinery.context import Json
from deuteron.resources.machinery.records import new_id
from deuteron.resources.macs import random_mac
from deuteron.resources.networks.segments import PROVIDER_FIELDS, Segment
from deuteron.resources.ports import profiles
from deuteron.resources.subnets import ipam
from deuteron.store import tables as t

# By network, in their order.
Segments = dict[str, list[Json]]


def translate(rows: Rows, fabric: Fabric, settings: ServerSettings) -> Segments:
    for scope in rows.items("address_scopes"):
        rows.carry("address_scopes", scope)
    for pool in rows.items("subnetpools"):
        default_for = pool["ip_version"] if pool.get("is_default") else None
        rows.carry("subnetpools", pool, default_for=default_for)
    for span in rows.items("network_segment_ranges"):
        rows.carry("network_segment_ranges", span, project_id=span.get("project_id"))
    for subnet in rows.items("subnets"):
        _subnet(rows, subnet, fabric, settings)
    listed = defaultdict(list)
    for segment in rows.items("segments"):
        listed[segment["network_id"]].append(segment)
    segments = {}
    for network in rows.items("networks"):
        rows.carry("networks", network, is_default=network.get("is_default"))
        segments[network["id"]] = [
            _segment(rows, network, position, wire, listed[network["id"]], fabric)
            for position, wire in enumerate(_wires(network))
        ]
    _chassis_of_external_ports(rows, fabric)
    return segments


def _subnet(rows: Rows, subnet: Json, fabric: Fabric, settings: ServerSettings) -> None:
    options = fabric.column(KeyKind.SUBNET, subnet["id"], "options")
    mac = options.get("server_mac" if subnet["ip_version"] == 4 else "server_id")
    mac = mac or random_mac(settings.networking.base_mac)
    rows.carry("subnets", subnet, dhcp_mac=mac, next_address=ipam.START)
    if subnet["cidr"] == "::/64":
        rows.report.refuse("subnets", "Deuteron has no IPv6 prefix delegation", subnet["id"])


def _wires(network: Json) -> list[Segment]:
    entries = network.get("segments") or [network]
    return [Segment(*map(e.get, PROVIDER_FIELDS)) for e in entries if e.get(PROVIDER_FIELDS[0])]


def _segment(
    rows: Rows, network: Json, position: int, wire: Segment, listed: list[Json], fabric: Fabric
) -> Json:
    if wire.network_type not in NETWORK_TYPES:
        reason = f"OVN cannot carry the network type {wire.network_type}"
        rows.report.refuse("networks", reason, network["id"])
    shown = next((s for s in listed if tuple(map(s.get, wire._fields)) == wire), None)
    if shown:
        listed.remove(shown)
    else:
        # Without the plug-in `segments`, only a localnet port's name tells the id.
        ids = (
            port["name"].removeprefix(names.LOCALNET_PREFIX)
            for port in fabric.localnet_ports(network["id"])
            if (port["options"].get("network_name"), port["tag_request"]) == wire[1:]
        )
        times = dict.fromkeys(("created_at", "updated_at"), network["created_at"])
        id_ = next(ids, None) if wire.physical_network else None
        shown = {"id": id_ or new_id(), "network_id": network["id"], **times, **wire._asdict()}
    place = {"project_id": network["project_id"], "position": position, "claim": wire.claim}
    return rows.carry("segments", shown, **place)


def _chassis_of_external_ports(rows: Rows, fabric: Fabric) -> None:
    """Neutron chose them at random, and they answer DHCP requests now."""
    choosers = {
        Key(kind, port[column]): port["network_id"]
        for port in rows.items("ports")
        if profiles.is_external(port["binding:vnic_type"], port["binding:profile"] or {})
        for kind, column in ((KeyKind.PORT, "id"), (KeyKind.NETWORK, "network_id"))
    }
    for key, network_id in choosers.items():
        if ranked := fabric.ranked(key):
            rows.add(t.inherited_chassis, id=key.id, network_id=network_id, chassis=list(ranked))
