"""The document `network_data.json`, from which cloud-init configures a server's interfaces."""

import ipaddress
from collections.abc import Sequence
from typing import NamedTuple

from deuteron.lab.client import Json


class Interface(NamedTuple):
    """What the API said of a port when Nova last asked."""

    port: Json
    network: Json
    subnets: Sequence[Json]


def network_data(interfaces: Sequence[Interface]) -> Json:
    links: list[Json] = []
    networks: list[Json] = []
    services: list[Json] = []
    for port, network, subnets in interfaces:
        if not subnets:
            continue
        device = f"tap{port['id'][:11]}"
        links.append(
            {
                "id": device,
                "vif_id": port["id"],
                "type": port["binding:vif_type"],
                "mtu": network["mtu"],
                "ethernet_mac_address": port["mac_address"],
            }
        )
        for version in (4, 6):
            # Nova describes only the first subnet of each IP version.
            if subnet := next((s for s in subnets if s["ip_version"] == version), None):
                identity = {"id": f"network{len(networks)}", "network_id": network["id"]}
                networks.append({**identity, "link": device, **_addressing(port, subnet)})
                services += [each for each in _name_servers(subnet) if each not in services]
    return {"links": links, "networks": networks, "services": services}


def _addressing(port: Json, subnet: Json) -> Json:
    family, mode = f"ipv{subnet['ip_version']}", subnet["ipv6_address_mode"]
    if subnet["enable_dhcp"] and not mode:
        return {"type": f"{family}_dhcp"}
    routes = [(route["destination"], route["nexthop"]) for route in subnet["host_routes"]]
    if subnet["gateway_ip"]:
        routes.insert(0, ("0.0.0.0/0" if family == "ipv4" else "::/0", subnet["gateway_ip"]))
    return {
        "type": f"{family}_{mode}" if mode else family,
        "ip_address": next(
            entry["ip_address"] for entry in port["fixed_ips"] if entry["subnet_id"] == subnet["id"]
        ),
        "netmask": str(ipaddress.ip_network(subnet["cidr"]).netmask),
        "routes": [_route(*route) for route in routes],
        "services": _name_servers(subnet),
    }


def _route(cidr: str, next_hop: str) -> Json:
    target = ipaddress.ip_network(cidr, strict=False)
    address, netmask = str(target.network_address), str(target.netmask)
    return {"network": address, "netmask": netmask, "gateway": next_hop}


def _name_servers(subnet: Json) -> list[Json]:
    return [{"type": "dns", "address": address} for address in subnet["dns_nameservers"]]
