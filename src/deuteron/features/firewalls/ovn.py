"""A firewall group is a port group with all its ACLs, so any change to it is one transaction.

Servers' ports are in a second port group. There the directions are the other way round, and what
a rule allows is passed on to the security groups: see `second_tier.py`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_interface
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.net import protocols
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.firewalls import priorities, second_tier
from deuteron.features.firewalls.tables import (
    FIREWALL_KEY,
    FirewallGroup,
    FirewallGroupId,
    FirewallRule,
)
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY

GROUP_ID = "neutron:firewall_group_id"
RULE_ID = "neutron:firewall_rule_id"
DEFAULT_DENY = "default_rule"

_MATCH = re.compile(r"(in|out)port == @(pg|fw)_(\w{36}) && ip([46])\b")
# Only those to all servers. A client whose renewal goes unanswered falls back to them.
_DHCP_REQUESTS = {
    4: "ip4.dst == 255.255.255.255 && udp.src == 68 && udp.dst == 67",
    6: "ip6.dst == ff02::1:2 && udp.src == 546 && udp.dst == 547",
}


class _Side(NamedTuple):
    """How a group treats one sort of port."""

    prefix: str
    # Ingress is what flows towards the servers.
    ingress_port: str
    allow: str
    default_priority: int


_ROUTERS = _Side("pg", "in", "allow-stateless", 1001)
_SERVERS = _Side("fw", "out", "pass", priorities.FLOOR)
_SIDES = {side.prefix: side for side in (_ROUTERS, _SERVERS)}


class GroupState(NamedTuple):
    group: FirewallGroup
    # By direction: each rule, and its priority.
    rules: Mapping[str, Sequence[tuple[FirewallRule, int]]]
    has_interfaces: bool
    has_servers: bool


def group_rows(state: GroupState, _settings: RowSettings) -> Iterator[DesiredRow]:
    # Every project has a default group, and few use it.
    if state.group.default_of is None or state.has_interfaces or state.has_servers:
        yield from _side_rows(state, _ROUTERS)
    if state.has_servers:
        yield from _side_rows(state, _SERVERS)


def port_rows(
    state: PortState, group_id: FirewallGroupId, _settings: RowSettings
) -> list[DesiredRow]:
    holders = (
        [_port_group(group_id, _ROUTERS)]
        if state.port.router_id
        else [_port_group(group_id, _SERVERS), second_tier.PORT_GROUP]
    )
    return [
        DesiredRow(PORT_KEY.anchor(state.port.id), {}, tuple((each, "ports") for each in holders))
    ]


def _port_group(group_id: str, side: _Side) -> RowId:
    anchor = FIREWALL_KEY.anchor(group_id)
    return anchor if side is _ROUTERS else RowId(anchor.table, anchor.owner, side.prefix)


def _side_rows(state: GroupState, side: _Side) -> Iterator[DesiredRow]:
    holder, name = (
        _port_group(state.group.id, side),
        f"{side.prefix}_{state.group.id.replace('-', '_')}",
    )
    yield DesiredRow(holder, {"name": name, "external_ids": {GROUP_ID: state.group.id}})

    def acl(
        port: str, rule_id: str, version: int, priority: int, action: str, *terms: str
    ) -> DesiredRow:
        columns = {
            "direction": "from-lport" if port == "in" else "to-lport",
            "priority": priority,
            "match": " && ".join([f"{port}port == @{name}", f"ip{version}", *terms]),
            "action": action,
            "external_ids": {RULE_ID: rule_id},
        }
        return DesiredRow(
            _acl_id(state.group.id, side.prefix, port, version, rule_id),
            columns,
            ((holder, "acls"),),
        )

    actions = {"allow": side.allow, "deny": "drop", "reject": "reject"}
    for port in ("in", "out"):
        for rule, priority in state.rules.get(
            "ingress" if port == side.ingress_port else "egress", ()
        ):
            yield acl(port, rule.id, rule.ip_version, priority, actions[rule.action], *_terms(rule))
        for version in (4, 6):
            yield acl(port, DEFAULT_DENY, version, side.default_priority, "drop")
    for version, request in _DHCP_REQUESTS.items() if side is _SERVERS else ():
        yield acl("in", "dhcp", version, priorities.CEILING, side.allow, request)


def _terms(rule: FirewallRule) -> Iterator[str]:
    version, protocol = rule.ip_version, rule.protocol
    for end, address in ("src", rule.source_ip_address), ("dst", rule.destination_ip_address):
        if address:
            # OVN ignores an ACL whose prefix has host bits.
            value = ip_interface(address).network if "/" in address else address
            yield f"ip{version}.{end} == {value}"
    if protocol in ("icmp", "ipv6-icmp"):
        yield f"icmp{version}"
    elif protocol == "dccp":
        yield f"ip.proto == {protocols.number(protocol)}"
    elif protocol:
        yield protocol
    for end, ports in ("src", rule.source_port), ("dst", rule.destination_port):
        first, _, last = (ports or "").partition(":")
        if last:
            yield f"{protocol}.{end} >= {first} && {protocol}.{end} <= {last}"
        elif first:
            yield f"{protocol}.{end} == {first}"


def _acl_id(group_id: str, prefix: str, port: str, version: int | str, rule_id: str) -> RowId:
    return RowId(nb_tables.ACL, FIREWALL_KEY.key(group_id), f"{prefix} {port} {version} {rule_id}")


class Decision(NamedTuple):
    group_id: FirewallGroupId
    direction: str
    rule_id: str


def decision_of(acl: Row) -> Decision | None:
    """What one of a firewall's ACLs stands for."""
    if row_id := _identify_acl(acl):
        prefix, port, _, rule_id = row_id.part.split(" ", 3)
        direction = "ingress" if port == _SIDES[prefix].ingress_port else "egress"
        return Decision(FirewallGroupId(row_id.owner.id), direction, rule_id)
    return None


def _identify_group(row: Row) -> RowId | None:
    group_id, side = row["external_ids"].get(GROUP_ID, ""), _SIDES.get(row["name"][:2], _ROUTERS)
    return _port_group(group_id, side) if names.is_uuid(group_id) else None


def _identify_acl(row: Row) -> RowId | None:
    rule_id = row["external_ids"].get(RULE_ID)
    if (
        rule_id
        and (match := _MATCH.match(row["match"]))
        and names.is_uuid(group_id := match[3].replace("_", "-"))
    ):
        return _acl_id(group_id, match[2], match[1], match[4], rule_id)
    return None


def _keep_priorities(pairs: Sequence[tuple[DesiredRow, Row | None]]) -> Iterator[DesiredRow]:
    """The original counts down from 2000 without gaps. Only the order means anything."""
    for direction in ("from-lport", "to-lport"):
        ours = (
            pair
            for pair in pairs
            if pair[0].id.owner.kind == FIREWALL_KEY.name
            and pair[0].columns["direction"] == direction
        )
        ranked = sorted(
            (pair for pair in ours if pair[0].columns["priority"] > priorities.FLOOR),
            key=lambda pair: pair[0].columns["priority"],
        )
        theirs = [
            actual["priority"]
            for _, actual in ranked
            if actual and actual["priority"] > _ROUTERS.default_priority
        ]
        if len(theirs) == len(ranked) and theirs == sorted(set(theirs)):
            for (row, _), priority in zip(ranked, theirs, strict=True):
                yield replace(row, columns={**row.columns, "priority": priority})


OWNERSHIP = (
    Owned(nb_tables.PORT_GROUP, identify=_identify_group, maps={"external_ids": [GROUP_ID]}),
    Owned(
        nb_tables.ACL,
        identify=_identify_acl,
        maps={"external_ids": [RULE_ID]},
        respell=_keep_priorities,
    ),
)
