"""What a rule matches: its fields, their checks and when two rules are the same. No SQL."""

from dataclasses import replace
from ipaddress import ip_network
from typing import Any, TypeVar

from deuteron.core.errors import BadRequest
from deuteron.core.net import protocols
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import ON_CREATE, REQUIRED, Field
from deuteron.features.security_groups.tables import Match, SecurityGroupRule

M = TypeVar("M", bound=Match)

ANY_ADDRESS = ("0.0.0.0/0", "::/0")
_WITH_PORTS = ("dccp", "sctp", "tcp", "udp", "udplite")
_ONLY_IPV6 = {number for name, number in protocols.NUMBERS.items() if name.startswith("ipv6-")}
_ETHERTYPES = ("IPv4", "IPv6")


def _protocol(value: Any) -> str | None:
    if value in (None, "any"):
        return None
    text = str(value).strip().lower()
    if text.isascii() and text.isdecimal() and len(text) <= 3 and int(text) <= 255:
        return str(int(text))
    if text in protocols.NUMBERS:
        return text
    raise BadRequest(
        "SecurityGroupRuleInvalidProtocol",
        f"Security group rule protocol {value} not supported. Only protocol values "
        f"{(None, 'any', *protocols.NUMBERS)} and integer representations [0 to 255] "
        "are supported.",
    )


def _ethertype(value: Any) -> str:
    for ethertype in _ETHERTYPES:
        if str(value).lower() == ethertype.lower():
            return ethertype
    raise BadRequest(
        "SecurityGroupRuleInvalidEtherType",
        f"Security group rule for ethertype '{value}' not supported. "
        f"Allowed values are {list(_ETHERTYPES)}.",
    )


def _port(value: Any) -> int:
    text = str(value)
    if text.isascii() and text.isdecimal() and len(text) <= 5 and int(text) <= 65535:
        return int(text)
    raise _invalid_port(value)


def _invalid_port(value: object) -> BadRequest:
    return BadRequest("SecurityGroupInvalidPortValue", f"Invalid value for port {value}")


def _prefix(value: Any) -> str | None:
    if not value or (prefix := v.prefix_or_none(value)):
        return prefix if value else None
    raise BadRequest("InvalidCIDR", f"Invalid CIDR {value} given as IP prefix.")


_PORT = v.optional(v.Type(_port, {"type": "integer", "minimum": 0, "maximum": 65535}, _port))
_PROTOCOL = v.Type(_protocol, {"type": ["string", "null"], "examples": ["tcp"]}, _protocol)
_ETHERTYPE = v.Type(_ethertype, v.one_of(*_ETHERTYPES).schema, _ethertype)

FIELDS = (
    Field("direction", v.one_of("ingress", "egress"), ON_CREATE, REQUIRED),
    Field("ethertype", _ETHERTYPE, ON_CREATE, "IPv4"),
    Field("protocol", _PROTOCOL, ON_CREATE, None),
    Field("port_range_min", _PORT, ON_CREATE, None),
    Field("port_range_max", _PORT, ON_CREATE, None),
    Field("remote_ip_prefix", v.optional(v.Type(_prefix, v.CIDR.schema, _prefix)), ON_CREATE, None),
    Field("remote_group_id", v.optional(v.text(36)), ON_CREATE, None),
    Field("remote_address_group_id", v.optional(v.text(36)), ON_CREATE, None),
)


def checked(rule: M) -> M:
    """The rule as it is stored."""
    protocol, low, high = rule.protocol, rule.port_range_min, rule.port_range_max
    if rule.ethertype == "IPv6" and protocol:
        protocol = {"icmp": "ipv6-icmp", "icmpv6": "ipv6-icmp", "1": "58"}.get(protocol, protocol)
    if (low, high) == (1, 65535):
        low = high = None
    _check_ports(protocol, low, high)
    prefix = rule.remote_ip_prefix or None
    if prefix and rule.ethertype != f"IPv{ip_network(prefix, strict=False).version}":
        raise BadRequest(
            "SecurityGroupRuleParameterConflict",
            f"Conflicting value ethertype {rule.ethertype} for CIDR {prefix}",
        )
    if rule.ethertype == "IPv4" and protocol and protocols.number(protocol) in _ONLY_IPV6:
        raise BadRequest(
            "SecurityGroupEthertypeConflictWithProtocol",
            f"Invalid ethertype {rule.ethertype} for protocol {protocol}.",
        )
    group_id, address_group_id = rule.remote_group_id or None, rule.remote_address_group_id or None
    if sum(map(bool, (prefix, group_id, address_group_id))) > 1:
        raise BadRequest(
            "SecurityGroupMultipleRemoteEntites",
            "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id "
            "may be provided.",
        )
    return replace(
        rule,
        protocol=protocol,
        port_range_min=low,
        port_range_max=high,
        remote_ip_prefix=prefix,
        remote_group_id=group_id,
        remote_address_group_id=address_group_id,
    )


def with_normalized_cidr(rule: SecurityGroupRule) -> SecurityGroupRule:
    prefix = rule.remote_ip_prefix
    return replace(rule, normalized_cidr=str(ip_network(prefix, strict=False)) if prefix else None)


def identity(rule: Match) -> tuple[object, ...]:
    """Equal for two rules of a group exactly when one is a duplicate of the other."""
    return (
        protocols.number(rule.protocol) if rule.protocol else None,
        None if rule.remote_ip_prefix in ANY_ADDRESS else rule.remote_ip_prefix,
        *(rule.direction, rule.ethertype, rule.port_range_min, rule.port_range_max),
        *(rule.remote_group_id, rule.remote_address_group_id),
    )


def _check_ports(protocol: str | None, low: int | None, high: int | None) -> None:
    if low is None and high is None:
        return
    if protocol is None:
        raise BadRequest(
            "SecurityGroupProtocolRequiredWithPorts",
            "Must also specify protocol if port range is given.",
        )
    number = protocols.number(protocol)
    if number in (protocols.ICMP, protocols.ICMPV6):
        _check_icmp(low, high)
    elif number not in map(protocols.number, _WITH_PORTS):
        raise BadRequest(
            "SecurityGroupInvalidProtocolForPort",
            f"Ports cannot be specified for protocol {number}. "
            f"Ports are only supported for {', '.join(_WITH_PORTS).upper()}.",
        )
    elif 0 in (low, high):
        raise _invalid_port(0)
    elif low is None or high is None or low > high:
        raise BadRequest(
            "SecurityGroupInvalidPortRange",
            "For TCP/UDP protocols, port_range_min must be <= port_range_max",
        )


def _check_icmp(icmp_type: int | None, code: int | None) -> None:
    for what, name, value in (
        ("type", "port_range_min", icmp_type),
        ("code", "port_range_max", code),
    ):
        if value is not None and value > 255:
            raise BadRequest(
                "SecurityGroupInvalidIcmpValue",
                f"Invalid value for ICMP {what} ({name}) {value}. It must be 0 to 255.",
            )
    if icmp_type is None:
        raise BadRequest(
            "SecurityGroupMissingIcmpType",
            f"ICMP code (port-range-max) {code} is provided "
            "but ICMP type (port-range-min) is missing.",
        )
