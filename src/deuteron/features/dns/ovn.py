"""The names of a network's ports are one row, from which each host's ovn-controller answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids
from deuteron.core.ovn.rows import DesiredRow, flag
from deuteron.core.reconcile.adopted_rows import same_words
from deuteron.features.dhcp.options import DhcpOptions
from deuteron.features.dns import hostnames
from deuteron.features.dns.options import DnsOptions
from deuteron.features.dns.tables import DNS_KEY
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import NETWORK_KEY


class NamedAddress(NamedTuple):
    dns_name: str
    # Where the name is published.
    zone: str | None
    ip_address: str
    # The port is on another project's network.
    is_guest: bool


@dataclass(frozen=True)
class Names:
    network_id: NetworkId
    dns_domain: str
    addresses: list[NamedAddress]


def dns_rows(state: Names, settings: RowSettings) -> list[DesiredRow]:
    if not hostnames.allows_names(own_domain := settings.of(DhcpOptions).dns_domain):
        return []
    forward: dict[str, str] = {}
    reverse = {}
    for entry in state.addresses:
        spellings, address, pointer, full = _records(entry, own_domain, state.dns_domain)
        for name in spellings:
            forward[name] = f"{forward[name]} {address}" if name in forward else address
        reverse[pointer] = full
    columns = {
        # No port's name can stand for another's address.
        "records": forward | reverse,
        "options": {"ovn-owned": flag(settings.of(DnsOptions).dns_records_ovn_owned)},
        "external_ids": {"ls_name": names.switch_name(state.network_id)},
    }
    switch = NETWORK_KEY.anchor(state.network_id)
    return [DesiredRow(DNS_KEY.anchor(state.network_id), columns, ((switch, "dns_records"),))]


# Each new name has those of all its network computed again.
@lru_cache(maxsize=8192)
def _records(
    entry: NamedAddress, own_domain: str, network_domain: str
) -> tuple[Iterable[str], str, str, str]:
    """The names that lead to the address, and the name that its reverse name leads to."""
    full = hostnames.full_name(entry.dns_name, entry.zone or own_domain)
    spellings = {name.removesuffix(".") for name in _spellings(entry, full, network_domain)}
    pointer = hostnames.reverse_name(entry.ip_address)
    return tuple(spellings), entry.ip_address, pointer, full.removesuffix(".")


def _spellings(entry: NamedAddress, full: str, network_domain: str) -> Iterator[str]:
    """These answers override real DNS for the whole network, so a guest cannot pick the domain."""
    if not (entry.is_guest and "." in entry.dns_name):
        yield entry.dns_name
    if not (entry.is_guest and entry.zone):
        yield full
    if network_domain:
        yield hostnames.full_name(entry.dns_name, network_domain)


OWNERSHIP = (
    Owned(
        DNS_KEY.anchor_table,
        identify=lambda row: DNS_KEY.anchor_named(
            row["external_ids"].get("ls_name"), names.SWITCH_PREFIX
        ),
        maps={"records": (), "options": ["ovn-owned"], "external_ids": external_ids("", "ls_name")},
        optional=["options"],
        equivalent={("records", ""): same_words},
    ),
    Owned(nb_tables.SWITCH, containers={"dns_records": DNS_KEY.anchor_table}),
)
