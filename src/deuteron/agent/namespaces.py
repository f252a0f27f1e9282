"""A network's namespace and the veth pair that joins it to the host. These calls block."""

import array
import contextlib
import fcntl
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pyroute2 import IPRoute, netns

from deuteron.agent.bindings import Wiring
from deuteron.model import names

T = TypeVar("T")

_SIOCETHTOOL = 0x8946
_ETHTOOL_SET_TX_CHECKSUM = 0x17
_BACKLOG = 1024


def outer_device(network_id: str) -> str:
    return f"tap{network_id[:10]}0"


def _inner_device(network_id: str) -> str:
    return f"tap{network_id[:10]}1"


def networks_present() -> set[str]:
    parts = (namespace.partition(names.METADATA_PREFIX) for namespace in netns.listnetns())
    return {
        network_id for before, _, network_id in parts if not before and names.is_uuid(network_id)
    }


def build(wiring: Wiring, *, userspace_switch: bool) -> None:
    """What is right already stays as it is."""
    network_id = wiring.network_id
    namespace, outer = names.metadata_name(network_id), outer_device(network_id)
    if network_id not in networks_present():
        netns.create(namespace)
    has_inner_end = _inside(network_id, lambda: _has_device(_inner_device(network_id)))
    with IPRoute(groups=0) as route:
        if not has_inner_end:
            _delete_device(route, outer)
            peer = {"ifname": _inner_device(network_id), "net_ns_fd": namespace}
            route.link("add", ifname=outer, kind="veth", peer=peer)
        route.link("set", index=socket.if_nametoindex(outer), state="up", **_mtu(wiring))
    _inside(network_id, lambda: _configure(wiring, userspace_switch))


def listen(network_id: str) -> socket.socket:
    return _inside(
        network_id, lambda: socket.create_server((names.METADATA_IPV4, 80), backlog=_BACKLOG)
    )


def remove(network_id: str) -> None:
    with IPRoute(groups=0) as route:
        _delete_device(route, outer_device(network_id))
    with contextlib.suppress(FileNotFoundError):
        netns.remove(names.metadata_name(network_id))


def _inside(network_id: str, work: Callable[[], T]) -> T:
    """A thread stays in the namespace that it has entered, so each gets one of its own."""

    def enter_and_work() -> T:
        netns.setns(names.metadata_name(network_id), flags=0, fork=False)
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_work).result()


def _configure(wiring: Wiring, userspace_switch: bool) -> None:
    device = _inner_device(wiring.network_id)
    index = socket.if_nametoindex(device)
    with IPRoute(groups=0) as route:
        route.link("set", index=socket.if_nametoindex("lo"), state="up")
        route.link("set", index=index, address=wiring.mac, state="up", **_mtu(wiring))
        found = route.get_addr(family=socket.AF_INET, index=index)
        present = {f"{entry.get('address')}/{entry['prefixlen']}" for entry in found}
        for cidr in present - wiring.addresses:
            route.addr("del", index=index, address=cidr)
        for cidr in wiring.addresses - present:
            route.addr("add", index=index, address=cidr)
    if userspace_switch:
        _compute_checksums(device)


def _compute_checksums(device: str) -> None:
    """A veth leaves checksums to the next hop, and a userspace switch passes them on unfilled."""
    request = array.array("I", [_ETHTOOL_SET_TX_CHECKSUM, 0])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        ifreq = struct.pack("16sP16x", device.encode(), request.buffer_info()[0])
        fcntl.ioctl(control, _SIOCETHTOOL, ifreq)


def _mtu(wiring: Wiring) -> dict[str, int]:
    return {"mtu": wiring.mtu} if wiring.mtu else {}


def _has_device(name: str) -> bool:
    try:
        return socket.if_nametoindex(name) > 0
    except OSError:
        return False


def _delete_device(route: Any, name: str) -> None:
    if _has_device(name):
        route.link("del", index=socket.if_nametoindex(name))
