"""The devices and routes in a VPN gateway's namespace. These calls block.

What comes from the router can leave only through the tunnel device, and what comes from outside is
never forwarded. So nothing passes in the clear while a tunnel is down.
"""

import contextlib
import errno
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pyroute2 import IPRoute, NetlinkError

from deuteron.agent import devices, namespaces
from deuteron.agent_protocol.vpn import ROUTERS_ADDRESS, Gateway, Interface
from deuteron.core.net.addresses import LINK_LOCAL, eui64

# The name that strongSwan gives its own device, where it does ESP in userspace.
_TUNNEL_DEVICE = "ipsec0"
# Ties the kernel's tunnel device to its security associations.
XFRM_ID = 1

_EXTERNAL, _TRANSIT = "vg", "vr"
_TO_PEERS, _TO_ROUTER = 100, 101
_ROUTED, _REFUSED = 100, 110


class Device(NamedTuple):
    """The two ends of a veth, with the names that Neutron's agent uses."""

    inner: str
    outer: str


def devices_of(gateway: Gateway) -> list[tuple[Device, Interface]]:
    both = (_EXTERNAL, gateway.external), (_TRANSIT, gateway.transit)
    return [(_device(prefix + each.port_id[:12]), each) for prefix, each in both]


def devices_in(router_id: str) -> list[Device]:
    if namespaces.VPN.inode(router_id) is None:
        return []
    found = namespaces.VPN.inside(router_id, socket.if_nameindex)
    return [_device(name) for _, name in found if name.startswith((_EXTERNAL, _TRANSIT))]


def has(router_id: str, device: Device) -> bool:
    return device in devices_in(router_id)


def connect(router_id: str, device: Device, interface: Interface) -> None:
    with IPRoute(groups=0) as route:
        devices.delete(route, device.outer)
        peer = {"ifname": device.inner, "net_ns_fd": namespaces.VPN.prefix + router_id}
        route.link("add", ifname=device.outer, kind="veth", peer=peer)
        devices.set_ipv6(device.outer, {"disable_ipv6": 1})
        route.link("set", index=devices.index_of(device.outer), state="up", mtu=interface.mtu)


def disconnect(device: Device) -> None:
    with IPRoute(groups=0) as route:
        devices.delete(route, device.outer)


def configure(gateway: Gateway, *, userspace_switch: bool) -> None:
    with IPRoute(groups=0) as route:
        for device, interface in devices_of(gateway):
            if index := devices.index_of(device.outer):
                route.link("set", index=index, mtu=interface.mtu)
    namespaces.VPN.inside(gateway.router_id, lambda: _configure(gateway, userspace_switch))


def prepare_esp(gateway: Gateway, choice: str) -> bool:
    """Returns whether strongSwan is to do ESP itself."""
    return namespaces.VPN.inside(gateway.router_id, lambda: _prepare_esp(gateway, choice))


def route_to_peers(gateway: Gateway) -> None:
    """Once the tunnel device exists."""
    mtus = {cidr: each.mtu for each in gateway.connections for cidr in each.peer_cidrs}

    def work() -> None:
        index = socket.if_nametoindex(_TUNNEL_DEVICE)
        with IPRoute(groups=0) as route:
            (link,) = route.link("get", index=index)
            for cidr in _destinations(route, _TO_PEERS) - mtus.keys():
                route.route("del", dst=cidr, table=_TO_PEERS)
            for cidr, mtu in mtus.items():
                metrics = {"mtu": min(mtu or link.get("mtu"), link.get("mtu"))}
                route.route("replace", dst=cidr, oif=index, table=_TO_PEERS, metrics=metrics)

    namespaces.VPN.inside(gateway.router_id, work)


def _device(inner: str) -> Device:
    return Device(inner, f"tap{inner[2:13]}")


def _configure(gateway: Gateway, userspace_switch: bool) -> None:
    (external, _), (transit, _) = devices_of(gateway)
    with IPRoute(groups=0) as route:
        route.link("set", index=devices.index_of("lo"), state="up")
        for device, interface in devices_of(gateway):
            _configure_device(route, device.inner, interface)
            if userspace_switch:
                devices.compute_checksums(device.inner)
        for next_hop in gateway.external.next_hops:
            anywhere = "::/0" if ":" in next_hop else "0.0.0.0/0"
            route.route(
                "replace", dst=anywhere, gateway=next_hop, oif=devices.index_of(external.inner)
            )
        route.route("replace", dst="0.0.0.0/0", gateway=ROUTERS_ADDRESS, table=_TO_ROUTER)
        for rule in (
            {"priority": _ROUTED, "iifname": transit.inner, "table": _TO_PEERS},
            {"priority": _ROUTED, "iifname": _TUNNEL_DEVICE, "table": _TO_ROUTER},
            # For our own ICMP errors, which tell guests the tunnel's MTU.
            {
                "priority": _ROUTED,
                "src": gateway.transit.addresses[0].partition("/")[0],
                "src_len": 32,
                "table": _TO_ROUTER,
            },
            {"priority": _REFUSED, "iifname": transit.inner, "action": "unreachable"},
            {"priority": _REFUSED, "iifname": external.inner, "action": "blackhole"},
        ):
            with _unless_it_exists():
                route.rule("add", **rule)
    settings = {"ip_forward": 1, "icmp_errors_use_inbound_ifaddr": 1}
    # The rules above make the way back differ from the main table's.
    settings |= {f"conf/{name}/rp_filter": 0 for name in ("all", "default", transit.inner)}
    for name, value in settings.items():
        Path("/proc/sys/net/ipv4", name).write_text(str(value))


def _configure_device(route: Any, name: str, interface: Interface) -> None:
    index = socket.if_nametoindex(name)
    (link,) = route.link("get", index=index)
    has_ipv6 = any(":" in address for address in interface.addresses)
    route.link("set", index=index, mtu=interface.mtu)
    devices.set_ipv6(name, {"accept_ra": 0, "accept_dad": 0, "disable_ipv6": int(not has_ipv6)})
    # Setting a MAC, even the same one, makes the kernel forget its neighbours.
    mac = {} if link.get("address") == interface.mac else {"address": interface.mac}
    route.link("set", index=index, state="up", **mac)
    link_local = [f"{eui64(LINK_LOCAL, interface.mac)}/64"] if has_ipv6 else []
    devices.set_addresses(route, index, frozenset([*interface.addresses, *link_local]))


def _prepare_esp(gateway: Gateway, choice: str) -> bool:
    with IPRoute(groups=0) as route:
        if choice != "userspace" and _make_kernel_device(
            route, gateway, is_needed=choice == "kernel"
        ):
            return False
        # In userspace, strongSwan takes a subnet only if it has an address there.
        subnets = {cidr for each in gateway.connections for cidr in each.local_cidrs}
        wanted = {"127.0.0.1/8", *(f"{cidr.partition('/')[0]}/32" for cidr in subnets)}
        devices.set_ipv6("lo", {"disable_ipv6": 1})
        devices.set_addresses(route, devices.index_of("lo"), frozenset(wanted))
        return True


def _make_kernel_device(route: Any, gateway: Gateway, *, is_needed: bool) -> bool:
    if not devices.index_of(_TUNNEL_DEVICE):
        try:
            lower = devices.index_of("lo")
            route.link(
                "add", ifname=_TUNNEL_DEVICE, kind="xfrm", xfrm_link=lower, xfrm_if_id=XFRM_ID
            )
        except NetlinkError as error:
            if error.code != errno.EOPNOTSUPP:
                raise
            if is_needed:
                raise OSError("the kernel has no XFRM interfaces; see vpn_esp") from None
            return False
    (link,) = route.link("get", ifname=_TUNNEL_DEVICE)
    if is_the_kernels := bool(link.get(("linkinfo", "kind")) == "xfrm"):
        route.link("set", index=link["index"], state="up", mtu=gateway.external.mtu)
    return is_the_kernels


def _destinations(route: Any, table: int) -> set[str]:
    found = route.get_routes(family=socket.AF_INET, table=table)
    return {f"{entry.get('dst') or '0.0.0.0'}/{entry['dst_len']}" for entry in found}


@contextlib.contextmanager
def _unless_it_exists() -> Iterator[None]:
    try:
        yield
    except NetlinkError as error:
        if error.code != errno.EEXIST:
            raise
