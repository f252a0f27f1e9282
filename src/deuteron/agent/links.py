"""The veth pair between a network's namespace and the host, and its sockets. These calls block.

What is right already stays as it is, whoever made it.
"""

import socket
from typing import Any, NamedTuple

from pyroute2 import IPRoute

from deuteron.agent import devices, namespaces
from deuteron.agent.directory import Wiring
from deuteron.core import names

# The guests' routers must not configure us, and every host has the same addresses.
_IPV6_SETTINGS = {"accept_ra": 0, "accept_dad": 0, "addr_gen_mode": 1}
_NUD_PERMANENT = 0x80


class Fingerprint(NamedTuple):
    """Changes when someone removes or replaces the namespace or the veth."""

    namespace: int | None
    outer_index: int


class Place(NamedTuple):
    """Where a socket listens. It is good for as long as this stays the same."""

    namespace: int | None
    address: str
    # The inner device's index, for a link-local address.
    scope: int


def outer_device(network_id: str) -> str:
    return f"tap{network_id[:10]}0"


def _inner_device(network_id: str) -> str:
    return f"tap{network_id[:10]}1"


def fingerprint(network_id: str) -> Fingerprint:
    return Fingerprint(
        namespaces.METADATA.inode(network_id), devices.index_of(outer_device(network_id))
    )


def is_connected(network_id: str) -> bool:
    return all(fingerprint(network_id)) and bool(
        namespaces.METADATA.inside(network_id, lambda: devices.index_of(_inner_device(network_id)))
    )


def connect(wiring: Wiring) -> None:
    network_id = wiring.network_id
    outer, inner = outer_device(network_id), _inner_device(network_id)
    namespaces.METADATA.ensure(network_id)
    with IPRoute(groups=0) as route:
        if not is_connected(network_id):
            devices.delete(route, outer)
            peer = {"ifname": inner, "net_ns_fd": names.metadata_name(network_id)}
            route.link("add", ifname=outer, kind="veth", peer=peer)
            # With a userspace switch, the host's own stack sees this end's packets too.
            devices.set_ipv6(outer, {"disable_ipv6": 1})
        route.link("set", index=socket.if_nametoindex(outer), state="up", **_mtu(wiring))


def configure(wiring: Wiring, *, userspace_switch: bool) -> set[Place]:
    """Returns where to listen."""
    index = namespaces.METADATA.inside(
        wiring.network_id, lambda: _configure(wiring, userspace_switch)
    )
    inode = namespaces.METADATA.inode(wiring.network_id)
    ipv6 = [Place(inode, names.METADATA_IPV6, index)] if wiring.has_ipv6 else []
    return {Place(inode, names.METADATA_IPV4, 0), *ipv6}


def listen(network_id: str, place: Place, backlog: int) -> socket.socket:
    family = socket.AF_INET6 if place.scope else socket.AF_INET
    address = (place.address, 80, 0, place.scope) if place.scope else (place.address, 80)
    return namespaces.METADATA.inside(
        network_id, lambda: socket.create_server(address, family=family, backlog=backlog)
    )


def disconnect(network_id: str) -> None:
    with IPRoute(groups=0) as route:
        devices.delete(route, outer_device(network_id))


def _configure(wiring: Wiring, userspace_switch: bool) -> int:
    device = _inner_device(wiring.network_id)
    index = socket.if_nametoindex(device)
    with IPRoute(groups=0) as route:
        # Setting a MAC, even the same one, makes the kernel forget its neighbours.
        (link,) = route.link("get", index=index)
        changes = {} if link.get("address") == wiring.mac else {"address": wiring.mac}
        if wiring.mtu and link.get("mtu") != wiring.mtu:
            # The IPv6 settings vanish and return with the MTU, so it comes first.
            route.link("set", index=index, mtu=wiring.mtu)
        devices.set_ipv6(device, {**_IPV6_SETTINGS, "disable_ipv6": int(not wiring.has_ipv6)})
        if changes or link.get("state") != "up":
            route.link("set", index=socket.if_nametoindex("lo"), state="up")
            route.link("set", index=index, state="up", **changes)
        devices.set_addresses(route, index, wiring.addresses)
        _set_neighbours(route, index, wiring.neighbours)
    if userspace_switch:
        devices.compute_checksums(device)
    return index


def _set_neighbours(route: Any, index: int, wanted: frozenset[tuple[str, str]]) -> None:
    present = {
        (entry.get("dst"), entry.get("lladdr"))
        for entry in route.get_neighbours(ifindex=index)
        if entry["state"] == _NUD_PERMANENT
    }
    for address in dict(present).keys() - dict(wanted).keys():
        route.neigh("del", ifindex=index, dst=address)
    for address, mac in wanted - present:
        route.neigh("replace", ifindex=index, dst=address, lladdr=mac, state=_NUD_PERMANENT)


def _mtu(wiring: Wiring) -> dict[str, int]:
    return {"mtu": wiring.mtu} if wiring.mtu else {}
