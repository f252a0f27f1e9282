"""Secured ports drop everything; a group is a port group whose ACLs let some of it through."""

from dataclasses import dataclass

from deuteron.config.settings import RowSettings
from deuteron.model import names, protocols
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows import logs
from deuteron.ovn.rows.drops import drop_rows
from deuteron.ovn.rows.logs import Logged
from deuteron.ovn.rows.row import REVISION, DesiredRow, RowId, anchor

RULE_ID = "neutron:security_group_rule_id"

_ALLOW_PRIORITY = 1002
# OVN can match the ports of only these.
_TRANSPORTS = {protocols.number(name): name for name in ("tcp", "udp", "sctp")}


@dataclass(frozen=True)
class Group:
    id: str
    logged: Logged


@dataclass(frozen=True)
class AddressGroup:
    id: str
    revision_number: int
    addresses: list[str]


@dataclass(frozen=True)
class Rule:
    id: str
    security_group_id: str
    stateful: bool
    direction: str
    ethertype: str
    protocol: str | None
    port_range_min: int | None
    port_range_max: int | None
    normalized_cidr: str | None
    remote_group_id: str | None
    remote_address_group_id: str | None
    logged: Logged


def group_rows(group: Group, settings: RowSettings) -> list[DesiredRow]:
    columns = {
        "name": names.port_group_name(group.id),
        "external_ids": {"neutron:security_group_id": group.id},
    }
    row = DesiredRow(anchor(KeyKind.SECURITY_GROUP, group.id), columns)
    if logging := logs.columns(group.logged.drops, settings):
        # Default deny is shared by all projects, so the group drops its own.
        return [
            row,
            *drop_rows(row.id, names.port_group_name(group.id), logs.DROP_PRIORITY, **logging),
        ]
    return [row]


def address_set(group_id: str, ip_version: int | str) -> RowId:
    """An address group has one for each IP version, and IPv4's is its anchor."""
    return anchor(KeyKind.ADDRESS_GROUP, group_id)._replace(
        part="v6" if int(ip_version) == 6 else ""
    )


def address_group_rows(group: AddressGroup, _settings: RowSettings) -> list[DesiredRow]:
    return [
        DesiredRow(
            address_set(group.id, version),
            {
                "name": names.address_set_name(group.id, version),
                "addresses": {cidr for cidr in group.addresses if (":" in cidr) == (version == 6)},
                "external_ids": {
                    "neutron:address_group_id": group.id,
                    REVISION: str(group.revision_number),
                },
            },
        )
        for version in (4, 6)
    ]


def rule_rows(rule: Rule, settings: RowSettings) -> list[DesiredRow]:
    columns = {
        "direction": "to-lport" if rule.direction == "ingress" else "from-lport",
        "priority": _ALLOW_PRIORITY,
        "match": " && ".join(_match(rule)),
        "action": "allow-related" if rule.stateful else "allow-stateless",
        "external_ids": {RULE_ID: rule.id},
    }
    if logging := logs.columns(rule.logged.accepts, settings, stateful=rule.stateful):
        columns |= logging | logs.with_replies(rule.id)
    group = anchor(KeyKind.SECURITY_GROUP, rule.security_group_id)
    return [DesiredRow(anchor(KeyKind.SECURITY_GROUP_RULE, rule.id), columns, ((group, "acls"),))]


def _match(rule: Rule) -> list[str]:
    version = rule.ethertype[-1]
    port, end = ("outport", "src") if rule.direction == "ingress" else ("inport", "dst")
    terms = [f"{port} == @{names.port_group_name(rule.security_group_id)}", f"ip{version}"]
    remote = f"ip{version}.{end} == "
    if rule.normalized_cidr:
        terms.append(remote + rule.normalized_cidr)
    if rule.remote_group_id:
        # northd keeps an address set for each port group.
        terms.append(f"{remote}${names.port_group_name(rule.remote_group_id)}_ip{version}")
    if rule.remote_address_group_id:
        terms.append(f"{remote}${names.address_set_name(rule.remote_address_group_id, version)}")
    if rule.protocol is not None:
        terms += _protocol_terms(protocols.number(rule.protocol), version, rule)
    return terms


def _protocol_terms(number: int, version: str, rule: Rule) -> list[str]:
    low, high = rule.port_range_min, rule.port_range_max
    if number in (protocols.ICMP, protocols.ICMPV6):
        name, tests = f"icmp{version}", {"type ==": low, "code ==": high}
    elif number in _TRANSPORTS:
        name = _TRANSPORTS[number]
        tests = {"dst ==": low} if low == high else {"dst >=": low, "dst <=": high}
    else:
        return [f"ip.proto == {number}"]
    return [name, *(f"{name}.{test} {value}" for test, value in tests.items() if value is not None)]
