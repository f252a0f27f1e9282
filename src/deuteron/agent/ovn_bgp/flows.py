"""The OpenFlow rules of the two kinds of bridge. Pure."""

from collections.abc import Iterable

_NEIGHBOUR_DISCOVERY = (133, 134, 135, 136)
SWITCHING = "priority=0,actions=NORMAL"


def of_peer_bridge(
    nics: Iterable[int], patch: int, router_mac: str, host_addresses: Iterable[str]
) -> list[str]:
    """The peer knows only the host's MAC. Whatever is not for the host goes to OVN's router."""
    to_router = _addressed(router_mac, patch)
    to_both = f"NORMAL,{to_router}"
    arriving = [
        (100, "arp", "NORMAL"),
        *((100, f"icmp6,icmp_type={kind}", to_both) for kind in _NEIGHBOUR_DISCOVERY),
        *(
            (95, f"ipv6,ipv6_dst={address}" if ":" in address else f"ip,nw_dst={address}", "NORMAL")
            for address in sorted(set(host_addresses))
        ),
        (90, "ipv6,ipv6_dst=fe80::/64", to_both),
        (80, "ip", to_router),
        (80, "ipv6", to_router),
    ]
    return [
        SWITCHING,
        # For an IPv4 packet, OVN solicits its IPv6 next hop at a group that the peer is not in.
        f"priority=100,in_port={patch},icmp6,icmp_type=135,ipv6_dst=ff02::1:ff00:0/104,"
        "actions=set_field:33:33:00:00:00:01->eth_dst,set_field:ff02::1->ipv6_dst,NORMAL",
        *(
            f"priority={priority},in_port={nic},{match},actions={actions}"
            for nic in nics
            for priority, match, actions in arriving
        ),
    ]


def of_interconnect(provider_patch: int, router_patch: int, router_mac: str) -> list[str]:
    """Hosts share no link, so what leaves the provider network goes to the main router."""
    return [
        f"priority=10,in_port={provider_patch},actions={_addressed(router_mac, router_patch)}",
        f"priority=10,in_port={router_patch},actions=output:{provider_patch}",
    ]


def _addressed(mac: str, port: int) -> str:
    """Spelt as the switch reports it, or each check would replace the flow."""
    return f"set_field:{mac}->eth_dst,output:{port}"
