"""The names of a network's ports are one row, from which each host's ovn-controller answers."""

from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model import dns, names
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows.row import DesiredRow, anchor, flag


@dataclass(frozen=True)
class Names:
    network_id: str
    dns_domain: str
    # Each is a name, the zone in which it is published, and one of its addresses.
    addresses: list[tuple[str, str | None, str]]


def dns_rows(state: Names, settings: RowSettings) -> list[DesiredRow]:
    if not dns.allows_names(settings.dns_domain):
        return []
    forward: dict[str, dict[str, None]] = {}
    reverse = {}
    for name, zone, address in state.addresses:
        full = dns.full_name(name, zone or settings.dns_domain).removesuffix(".")
        in_network = dns.full_name(name, state.dns_domain)
        for each in (name, full, in_network):
            forward.setdefault(each.removesuffix("."), {})[address] = None
        reverse[dns.reverse_name(address)] = full
    columns = {
        # No port's name can stand for another's address.
        "records": {**{name: " ".join(found) for name, found in forward.items()}, **reverse},
        "options": {"ovn-owned": flag(settings.dns_records_ovn_owned)},
        "external_ids": {"ls_name": names.switch_name(state.network_id)},
    }
    switch = anchor(KeyKind.NETWORK, state.network_id)
    return [DesiredRow(anchor(KeyKind.DNS, state.network_id), columns, ((switch, "dns_records"),))]
