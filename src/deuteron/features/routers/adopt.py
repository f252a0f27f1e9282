from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from deuteron.core import names
from deuteron.core.adoption.importer import Importer
from deuteron.core.adoption.ovn_snapshot import OvnSnapshot
from deuteron.core.json import Json
from deuteron.core.keys import Key
from deuteron.core.reconcile.northbound import Northbound
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import Port
from deuteron.features.routers import chassis_groups, flavors, ovn, ownership, placement
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.tables import (
    HIGHEST_PRIORITY,
    ROUTER_KEY,
    FlavorProfile,
    Router,
    RouterChassis,
    ServiceProfile,
)


def translate(importer: Importer) -> None:
    _flavors(importer)
    by_device: dict[str, list[Json]] = defaultdict(list)
    for port in importer.items(PORTS):
        by_device[port["device_id"]].append(port)
    for item in importer.items(ROUTERS):
        _router(importer, item, by_device[item["id"]])
    for host in placement.hosts_in(importer.ovn.hosts):
        importer.add(host)


def _flavors(importer: Importer) -> None:
    importer.carry(flavors.FLAVORS)
    importer.carry(flavors.SERVICE_PROFILES)
    drivers: dict[str, list[str]] = defaultdict(list)
    for flavor in importer.items(flavors.FLAVORS):
        for id_ in flavor["service_profiles"]:
            importer.add(FlavorProfile(flavor_id=flavor["id"], service_profile_id=id_))
            if profile := importer.find(ServiceProfile, id_):
                drivers[flavor["id"]].append(profile.driver)
    for router in importer.items(ROUTERS):
        for driver in set(drivers[router.get("flavor_id", "")]) - {flavors.DRIVER}:
            importer.report.refuse(
                "routers", f"only OVN can carry them, not {driver}", router["id"]
            )


def _router(importer: Importer, item: Json, ports: Sequence[Json]) -> None:
    """Users can write a port's device, so that alone attaches nothing."""
    nb, first = importer.ovn.nb, item.get("external_gateway_info") or {}
    gateway_ids = [
        port["id"]
        for info in filter(None, (first, *item.get("external_gateways", ())))
        for port in ports
        if (port["device_owner"], port["network_id"])
        == (names.ROUTER_GATEWAY_OWNER, info["network_id"])
        and _addresses(port["fixed_ips"]) == _addresses(info["external_fixed_ips"])
    ]
    router = importer.row_for(ROUTERS, item)
    importer.add(
        replace(
            router,
            gw_port_id=next(iter(gateway_ids), None),
            enable_snat=first.get("enable_snat", router.enable_snat),
            qos_policy_id=first.get("qos_policy_id"),
        )
    )
    ranked = _chassis_of(importer.ovn, router) if gateway_ids else {}
    for position, (chassis, priority) in enumerate(ranked.items()):
        importer.add(
            RouterChassis(
                router_id=router.id, chassis=chassis, priority=priority, position=position
            )
        )
    is_in_nb = nb.find(ROUTER_KEY.anchor(router.id)) is not None
    interface_ids = [
        port["id"]
        for port in ports
        if port["device_owner"] in names.ROUTER_INTERFACE_OWNERS
        and (not is_in_nb or nb.find(ovn.router_port(router.id, port["id"])))
    ]
    for id_ in (*gateway_ids, *interface_ids):
        if row := importer.find(Port, id_):
            importer.amend(replace(row, router_id=router.id))


def _chassis_of(snapshot: OvnSnapshot, router: Router) -> dict[str, int]:
    pinned = snapshot.column(ROUTER_KEY, router.id, "options").get("chassis")
    ranked = ranked_chassis(snapshot.nb, ROUTER_KEY.key(router.id))
    return ranked or ({pinned: HIGHEST_PRIORITY} if pinned else {})


def ranked_chassis(nb: Northbound, key: Key) -> dict[str, int]:
    """The priority of each chassis in the key's group, best first."""
    group, tables = nb.find(chassis_groups.group_of(key)), nb.replica.tables
    rows = [tables[chassis_groups.MEMBER][uuid] for uuid in (group["ha_chassis"] if group else ())]
    for row_id, row in nb.owned_by(key):
        if row_id.table == ovn.ROUTER_PORT and not rows:
            rows = [tables[ownership.GATEWAY_CHASSIS][uuid] for uuid in row["gateway_chassis"]]
    rows.sort(key=lambda row: (-row["priority"], row["chassis_name"]))
    return {row["chassis_name"]: row["priority"] for row in rows}


def _addresses(entries: Sequence[Json]) -> set[str]:
    return {entry["ip_address"] for entry in entries}
