"""The names of a network's ports are one row, from which each host's ovn-controller answers."""

from collections.abc import Iterator
from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model import dns, names
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows.row import DesiredRow, anchor, flag


@dataclass(frozen=True)
class NamedAddress:
    dns_name: str
    # Where the name is published.
    zone: str | None
    ip_address: str
    # The port is on another project's network.
    is_guest: bool


@dataclass(frozen=True)
class Names:
    network_id: str
    dns_domain: str
    addresses: list[NamedAddress]


def dns_rows(state: Names, settings: RowSettings) -> list[DesiredRow]:
    if not dns.allows_names(settings.dns_domain):
        return []
    forward: dict[str, dict[str, None]] = {}
    reverse = {}
    for entry in state.addresses:
        full = dns.full_name(entry.dns_name, entry.zone or settings.dns_domain)
        for name in _spellings(entry, full, state.dns_domain):
            forward.setdefault(name.removesuffix("."), {})[entry.ip_address] = None
        reverse[dns.reverse_name(entry.ip_address)] = full.removesuffix(".")
    columns = {
        # No port's name can stand for another's address.
        "records": {**{name: " ".join(found) for name, found in forward.items()}, **reverse},
        "options": {"ovn-owned": flag(settings.dns_records_ovn_owned)},
        "external_ids": {"ls_name": names.switch_name(state.network_id)},
    }
    switch = anchor(KeyKind.NETWORK, state.network_id)
    return [DesiredRow(anchor(KeyKind.DNS, state.network_id), columns, ((switch, "dns_records"),))]


def _spellings(entry: NamedAddress, full: str, network_domain: str) -> Iterator[str]:
    """These answers override real DNS for the whole network, so a guest cannot pick the domain."""
    if not (entry.is_guest and "." in entry.dns_name):
        yield entry.dns_name
    if not (entry.is_guest and entry.zone):
        yield full
    if network_domain:
        yield dns.full_name(entry.dns_name, network_domain)
