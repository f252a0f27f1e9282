"""Who is on this host, and what each of their networks needs. No I/O.

A guest counts while SB places its port here and the port is plugged in the local switch. The second
test still works when SB is away.

SB forgets this host when ovn-controller restarts, and everything when it is rebuilt. The guests
that we knew then are kept, if plugged, until SB names them again or has had time to.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Interface

from deuteron.core import names
from deuteron.core.net.addresses import LINK_LOCAL, Address, eui64

_TIME_TO_REBIND = 60.0
_LEAST_IPV6_MTU = 1280


@dataclass(frozen=True)
class Guest:
    port_id: str
    network_id: str
    instance_id: str
    project_id: str
    mac: str
    # Those from which it may call.
    addresses: frozenset[Address]
    # The `iface-id` that carries it: its own, or its trunk's. An external port has none.
    interface_id: str | None


@dataclass(frozen=True)
class MetadataPort:
    id: str
    mac: str
    mtu: int
    interfaces: tuple[IPv4Interface, ...]


@dataclass(frozen=True)
class Wiring:
    """How a network's namespace is to be set up."""

    network_id: str
    port_id: str
    mac: str
    mtu: int
    addresses: frozenset[str]
    # Each guest's addresses with its port's MAC. Replies go there, whoever answers ARP.
    neighbours: frozenset[tuple[str, str]]
    has_ipv6: bool


class Directory:
    def __init__(self, *, host_has_ipv6: bool) -> None:
        self._host_has_ipv6 = host_has_ipv6
        self._chassis: str | None = None
        self._bound: dict[str, Guest] = {}
        self._remembered: dict[str, Guest] = {}
        self._remember_until = 0.0
        self._ports: dict[str, MetadataPort] = {}
        self._by_address: dict[tuple[str, str], list[Guest]] = {}
        self.guests: dict[str, list[Guest]] = {}

    def learn(
        self,
        chassis: str | None,
        guests: Iterable[Guest],
        ports: Mapping[str, MetadataPort],
        now: float,
    ) -> None:
        """Take in what SB shows. `chassis` is the UUID of this host's row, if it has one."""
        if (chassis != self._chassis or chassis is None) and (self._bound or self._remembered):
            self._remembered |= self._bound
            self._remember_until = now + _TIME_TO_REBIND
        self._chassis = chassis
        self._bound = {guest.port_id: guest for guest in guests}
        if now >= self._remember_until:
            self._remembered, self._ports = {}, {}
        self._ports |= ports
        if self._remembered:
            taken = {key for guest in self._bound.values() for key in _keys(guest)}
            self._remembered = {
                port_id: guest
                for port_id, guest in self._remembered.items()
                if port_id not in self._bound and taken.isdisjoint(_keys(guest))
            }

    def admit(self, plugged: Mapping[str, str], *, is_current: bool) -> None:
        """Only SB can vouch for an external port, and only while we hear from it."""
        self.guests, self._by_address = {}, {}
        known = (*self._bound.values(), *self._remembered.values())
        # Without SB, only the switch tells that a port has gone to another instance on this host.
        moved = {g.port_id for g in known if plugged.get(g.port_id, "") not in ("", g.instance_id)}
        for guest in known:
            is_vouched_for = is_current and guest.port_id in self._bound
            if guest.interface_id in moved and not is_vouched_for:
                continue
            if guest.interface_id in plugged if guest.interface_id else is_vouched_for:
                self.guests.setdefault(guest.network_id, []).append(guest)
                for key in _keys(guest):
                    self._by_address.setdefault(key, []).append(guest)

    def networks(self) -> set[str]:
        return {guest.network_id for guest in (*self._bound.values(), *self._remembered.values())}

    def callers(self, network_id: str, address: str) -> list[Guest]:
        return self._by_address.get((network_id, address), [])

    def wirings(self) -> dict[str, Wiring]:
        return {
            network_id: _wiring(port, tuple(guests), self._host_has_ipv6)
            for network_id, guests in self.guests.items()
            if (port := self._ports.get(network_id))
        }


# Each change on the host asks again for those of all its networks.
@lru_cache(maxsize=1024)
def _wiring(port: MetadataPort, guests: tuple[Guest, ...], host_has_ipv6: bool) -> Wiring:
    callers = {address: guest.mac for guest in guests for address in guest.addresses}
    holders = Counter(address for guest in guests for address in guest.addresses)
    can_carry_ipv6 = host_has_ipv6 and not 0 < port.mtu < _LEAST_IPV6_MTU
    has_ipv6 = can_carry_ipv6 and any(address.version == 6 for address in callers)
    addresses = {f"{names.METADATA_IPV4}/32"}
    addresses |= {str(own) for own in port.interfaces if any(a in own.network for a in callers)}
    if has_ipv6:
        addresses |= {f"{names.METADATA_IPV6}/128", f"{eui64(LINK_LOCAL, port.mac)}/64"}
    neighbours = frozenset(
        (str(address), mac)
        for address, mac in callers.items()
        if (has_ipv6 or address.version == 4) and holders[address] == 1
    )
    network_id = guests[0].network_id
    return Wiring(
        network_id, port.id, port.mac, port.mtu, frozenset(addresses), neighbours, has_ipv6
    )


def _keys(guest: Guest) -> list[tuple[str, str]]:
    return [(guest.network_id, str(address)) for address in guest.addresses]
