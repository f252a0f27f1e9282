"""Sets of prefixes, as sorted lists that cannot be written shorter. Pure."""

from collections.abc import Iterable, Sequence
from ipaddress import collapse_addresses, ip_network, summarize_address_range
from typing import Any

from deuteron.core.net.addresses import IpNetwork


def compact(cidrs: Iterable[str | IpNetwork]) -> list[IpNetwork]:
    """The prefixes must be of one IP version."""
    networks: list[Any] = [ip_network(cidr, strict=False) for cidr in cidrs]
    return list(collapse_addresses(networks))


def without(kept: Sequence[IpNetwork], removed: Sequence[IpNetwork]) -> list[IpNetwork]:
    """Both must be compact. One pass over each."""
    left: list[IpNetwork] = []
    holes, position = [(int(hole[0]), int(hole[-1])) for hole in removed], 0
    for prefix in kept:
        start, end, make = int(prefix[0]), int(prefix[-1]), type(prefix.network_address)
        while position < len(holes) and holes[position][0] <= end:
            low, high = holes[position]
            if start < low:
                left += _span(make, start, low - 1)
            start = max(start, high + 1)
            if high > end:
                break
            position += 1
        if start <= end:
            left += _span(make, start, end)
    return left


def overlap(one: Sequence[IpNetwork], other: Sequence[IpNetwork]) -> bool:
    return without(one, other) != list(one)


def as_text(prefixes: Iterable[IpNetwork]) -> list[str]:
    return [str(prefix) for prefix in prefixes]


def _span(make: Any, first: int, last: int) -> list[IpNetwork]:
    return list(summarize_address_range(make(first), make(last)))
