"""The rows of routers, floating IPs and port forwardings."""

from collections import defaultdict
from collections.abc import Sequence

from deuteron.model import names
from deuteron.model.hosts import HIGHEST_PRIORITY
from deuteron.model.keys import Key, KeyKind
from deuteron.ops.adopt.fabric import Fabric
from deuteron.ops.adopt.rows import Rows
from deuteron.ovn.rows.row import anchor
from deuteron.resources.machinery.context import Json
from deuteron.store import tables as t


def translate(rows: Rows, fabric: Fabric) -> dict[str, str]:
    """Returns the router of each interface and gateway."""
    by_device = defaultdict(list)
    for port in rows.items("ports"):
        by_device[port["device_id"]].append(port)
    attached = {
        port_id: router["id"]
        for router in rows.items("routers")
        for port_id in _router(rows, router, by_device[router["id"]], fabric)
    }
    for floating_ip in rows.items("floatingips"):
        _floating_ip(rows, floating_ip, by_device[floating_ip["id"]], fabric)
    for forwarding in rows.items("port_forwardings"):
        spans = {**_span(forwarding, "external"), **_span(forwarding, "internal")}
        rows.carry(
            "port_forwardings", forwarding, floatingip_id=forwarding["floatingip_id"], **spans
        )
    for flavor in rows.items("flavors"):
        rows.carry("flavors", flavor)
        for id_ in flavor["service_profiles"]:
            rows.add(t.flavor_profiles, flavor_id=flavor["id"], service_profile_id=id_)
    for profile in rows.items("service_profiles"):
        rows.carry("service_profiles", profile)
    _topologies(rows)
    return attached


def _router(rows: Rows, router: Json, ports: Sequence[Json], fabric: Fabric) -> list[str]:
    """Users can write a port's device, so that alone attaches nothing."""
    id_, first = router["id"], router.get("external_gateway_info") or {}
    gateways = [
        port
        for info in filter(None, (first, *router.get("external_gateways", ())))
        for port in ports
        if _holds(port, names.ROUTER_GATEWAY_OWNER, info["network_id"])
        and _addresses(port["fixed_ips"]) == _addresses(info["external_fixed_ips"])
    ]
    rows.carry(
        "routers",
        router,
        gw_port_id=gateways[0]["id"] if gateways else None,
        enable_snat=first.get("enable_snat", router.get("enable_snat", True)),
        qos_policy_id=first.get("qos_policy_id"),
    )
    ranked = fabric.ranked(Key(KeyKind.ROUTER, id_)) if gateways else {}
    if not ranked and (pinned := fabric.column(KeyKind.ROUTER, id_, "options").get("chassis")):
        ranked = {pinned: HIGHEST_PRIORITY} if gateways else {}
    for position, (chassis, priority) in enumerate(ranked.items()):
        rows.add(
            t.router_chassis, router_id=id_, chassis=chassis, priority=priority, position=position
        )
    interfaces = [
        port
        for port in ports
        if port["device_owner"] in names.ROUTER_INTERFACE_OWNERS
        and not fabric.denies(id_, port["id"])
    ]
    return [port["id"] for port in (*gateways, *interfaces)]


def _floating_ip(rows: Rows, floating_ip: Json, ports: Sequence[Json], fabric: Fabric) -> None:
    holders = (
        port["id"]
        for port in ports
        if _holds(port, names.FLOATING_IP_OWNER, floating_ip["floating_network_id"])
        and floating_ip["floating_ip_address"] in _addresses(port["fixed_ips"])
    )
    nat = fabric.nb.find(anchor(KeyKind.FLOATING_IP, floating_ip["id"]))
    is_up = rows.cloud["ports"].get(floating_ip["port_id"], {}).get("status") == "ACTIVE"
    rows.carry(
        "floatingips",
        floating_ip,
        floating_port_id=next(holders, None),
        port_was_up=is_up or bool(nat and nat["external_mac"]),
    )


def _span(forwarding: Json, side: str) -> dict[str, str]:
    text = forwarding.get(f"{side}_port_range") or forwarding[f"{side}_port"]
    low, _, high = str(text).partition(":")
    return {f"{side}_low": low, f"{side}_high": high or low}


def _topologies(rows: Rows) -> None:
    """Asking Neutron for a project's would make one, so they are known by their names."""
    networks, routers = (
        {
            item["project_id"]: item["id"]
            for item in sorted(rows.items(f"{kind}s"), key=lambda item: item["created_at"])
            if item["name"] == f"auto_allocated_{kind}"
        }
        for kind in ("network", "router")
    )
    for id_ in networks.keys() & routers.keys():
        rows.add(t.topologies, project_id=id_, network_id=networks[id_], router_id=routers[id_])


def _holds(port: Json, owner: str, network_id: str) -> bool:
    return (port["device_owner"], port["network_id"]) == (owner, network_id)


def _addresses(entries: Sequence[Json]) -> set[str]:
    return {entry["ip_address"] for entry in entries}
