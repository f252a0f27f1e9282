"""Secured ports drop everything; a group is a port group whose ACLs let some of it through."""

import re
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import CLOUD, GLOBAL_KEY, RowId
from deuteron.core.net import protocols
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.ids import AddressGroupId, SecurityGroupId
from deuteron.features.security_groups import drops
from deuteron.features.security_groups.tables import (
    ADDRESS_GROUP_KEY,
    SECURITY_GROUP_KEY,
    SECURITY_GROUP_RULE_KEY,
    AddressGroup,
    SecurityGroup,
    SecurityGroupRule,
)

RULE_ID = "neutron:security_group_rule_id"
_ALLOW_PRIORITY = 1002
# OVN can match the ports of only these.
_TRANSPORTS = {protocols.number(name): name for name in ("tcp", "udp", "sctp")}

_DROP_PRIORITY = 1000
DROP_GROUP = GLOBAL_KEY.anchor(CLOUD.id)
DROP_GROUP_NAME = "neutron_pg_drop"
_GROUP_PREFIX = "pg_"
_ADDRESS_SET = re.compile(r"ag_(\w+)_ip([46])")


class RuleState(NamedTuple):
    rule: SecurityGroupRule
    # Its group's.
    stateful: bool


def port_group_name(group_id: SecurityGroupId) -> str:
    # A dash would end the name inside a match expression.
    return _GROUP_PREFIX + group_id.replace("-", "_")


def address_set_name(group_id: AddressGroupId, ip_version: int | str) -> str:
    return f"ag_{group_id.replace('-', '_')}_ip{ip_version}"


def default_deny_rows(_state: None, _settings: RowSettings) -> list[DesiredRow]:
    group = DesiredRow(DROP_GROUP, {"name": DROP_GROUP_NAME})
    return [group, *drops.drop_rows(DROP_GROUP, DROP_GROUP_NAME, _DROP_PRIORITY)]


def group_rows(group: SecurityGroup, _settings: RowSettings) -> list[DesiredRow]:
    columns = {
        "name": port_group_name(group.id),
        "external_ids": {"neutron:security_group_id": group.id},
    }
    return [DesiredRow(SECURITY_GROUP_KEY.anchor(group.id), columns)]


def address_set(group_id: str, ip_version: int | str) -> RowId:
    """An address group has one for each IP version, and IPv4's is its anchor."""
    anchor = ADDRESS_GROUP_KEY.anchor(group_id)
    return RowId(anchor.table, anchor.owner, "v6") if int(ip_version) == 6 else anchor


def address_group_rows(group: AddressGroup, _settings: RowSettings) -> list[DesiredRow]:
    return [
        DesiredRow(
            address_set(group.id, version),
            {
                "name": address_set_name(group.id, version),
                "addresses": {cidr for cidr in group.addresses if (":" in cidr) == (version == 6)},
                "external_ids": {
                    "neutron:address_group_id": group.id,
                    REVISION: str(group.revision_number),
                },
            },
        )
        for version in (4, 6)
    ]


def rule_rows(state: RuleState, _settings: RowSettings) -> list[DesiredRow]:
    rule = state.rule
    columns = {
        "direction": "to-lport" if rule.direction == "ingress" else "from-lport",
        "priority": _ALLOW_PRIORITY,
        "match": " && ".join(_match(rule)),
        "action": "allow-related" if state.stateful else "allow-stateless",
        "external_ids": {RULE_ID: rule.id},
    }
    group = SECURITY_GROUP_KEY.anchor(rule.security_group_id)
    return [DesiredRow(SECURITY_GROUP_RULE_KEY.anchor(rule.id), columns, ((group, "acls"),))]


def _match(rule: SecurityGroupRule) -> list[str]:
    version = rule.ethertype[-1]
    port, end = ("outport", "src") if rule.direction == "ingress" else ("inport", "dst")
    terms = [f"{port} == @{port_group_name(rule.security_group_id)}", f"ip{version}"]
    remote = f"ip{version}.{end} == "
    if rule.normalized_cidr:
        terms.append(remote + rule.normalized_cidr)
    if rule.remote_group_id:
        # northd keeps an address set for each port group.
        terms.append(f"{remote}${port_group_name(rule.remote_group_id)}_ip{version}")
    if rule.remote_address_group_id:
        terms.append(f"{remote}${address_set_name(rule.remote_address_group_id, version)}")
    if rule.protocol is not None:
        terms += _protocol_terms(protocols.number(rule.protocol), version, rule)
    return terms


def _protocol_terms(number: int, version: str, rule: SecurityGroupRule) -> list[str]:
    low, high = rule.port_range_min, rule.port_range_max
    if number in (protocols.ICMP, protocols.ICMPV6):
        name, tests = f"icmp{version}", {"type ==": low, "code ==": high}
    elif number in _TRANSPORTS:
        name = _TRANSPORTS[number]
        tests = {"dst ==": low} if low == high else {"dst >=": low, "dst <=": high}
    else:
        return [f"ip.proto == {number}"]
    return [name, *(f"{name}.{test} {value}" for test, value in tests.items() if value is not None)]


def group_named(name: str) -> RowId | None:
    with_dashes = name[: len(_GROUP_PREFIX)] + name[len(_GROUP_PREFIX) :].replace("_", "-")
    return SECURITY_GROUP_KEY.anchor_named(with_dashes, _GROUP_PREFIX)


def _identify_group(row: Row) -> RowId | None:
    return DROP_GROUP if row["name"] == DROP_GROUP_NAME else group_named(row["name"])


def _identify_acl(row: Row) -> RowId | None:
    if rule := SECURITY_GROUP_RULE_KEY.anchor_named(row["external_ids"].get(RULE_ID)):
        return rule
    is_default_deny = drops.dropped_group(row) == DROP_GROUP_NAME
    return drops.drop_of(DROP_GROUP, row["direction"]) if is_default_deny else None


def _identify_address_set(row: Row) -> RowId | None:
    match = _ADDRESS_SET.fullmatch(row["name"])
    if match and names.is_uuid(group_id := match[1].replace("_", "-")):
        return address_set(group_id, match[2])
    return None


OWNERSHIP = (
    Owned(
        nb_tables.PORT_GROUP,
        identify=_identify_group,
        columns=["name"],
        maps={"external_ids": external_ids("security_group_id")},
        containers={"ports": nb_tables.SWITCH_PORT, "acls": nb_tables.ACL},
    ),
    Owned(
        nb_tables.ACL,
        identify=_identify_acl,
        columns=words("direction priority match action"),
        maps={"external_ids": external_ids("", RULE_ID)},
    ),
    Owned(
        ADDRESS_GROUP_KEY.anchor_table,
        identify=_identify_address_set,
        columns=["name", "addresses"],
        maps={"external_ids": external_ids("address_group_id", REVISION)},
    ),
)
