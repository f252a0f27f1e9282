"""What a rule matches: the types of its fields, and what must hold between them. No SQL."""

from ipaddress import ip_network
from typing import Any

from deuteron.core.errors import BadRequest, invalid_input
from deuteron.core.resources import values as v
from deuteron.features.firewalls.tables import FirewallRule

ACTIONS = ("allow", "deny", "reject")
_PROTOCOLS = ("dccp", "icmp", "ipv6-icmp", "sctp", "tcp", "udp")


def _protocol(value: Any) -> str:
    if value not in _PROTOCOLS:
        raise invalid_input(
            f"IP protocol '{value}' is not supported. Only {', '.join(_PROTOCOLS)} are"
        )
    return str(value)


def _address(value: Any) -> str:
    if (prefix := v.prefix_or_none(value)) is None:
        raise v.Invalid(f"'{value}' is neither a valid IP address, nor is it a valid IP subnet")
    return prefix if "/" in value else prefix.partition("/")[0]


def _ports(value: Any) -> str:
    ends = str(value).split(":")
    if len(ends) > 2 or not all(ends):
        raise v.Invalid("Port range must be two integers separated by a colon")
    for end in ends:
        if not (end.isascii() and end.isdecimal() and len(end) <= 5 and int(end) <= 65535):
            raise v.Invalid(f"Invalid port: {end}")
    first, last = int(ends[0]), int(ends[-1])
    if first > last:
        raise v.Invalid("First port in a port range must be lower than the second port")
    return str(first) if first == last else f"{first}:{last}"


_ACTIONS = v.one_of(*ACTIONS)
ACTION = v.Type(lambda value: _ACTIONS.parse(str(value).lower()), _ACTIONS.schema, str.lower)
PROTOCOL = v.optional(v.Type(_protocol, v.one_of(*_PROTOCOLS).schema))
ADDRESSES = v.optional(v.Type(_address, v.CIDR.schema))
PORTS = v.optional(v.Type(_ports, {"type": ["string", "integer"], "examples": ["80", "1024:2048"]}))


def check(rule: FirewallRule) -> None:
    if (rule.source_port or rule.destination_port) and rule.protocol not in ("tcp", "udp"):
        if not rule.protocol:
            reason = "Source/destination port requires a protocol."
            raise BadRequest("FirewallRuleWithPortWithoutProtocolInvalid", reason)
        reason = (
            "Source, destination port are not allowed when protocol is set to "
            f"{rule.protocol.upper()}."
        )
        raise BadRequest("FirewallRuleInvalidICMPParameter", reason)
    for address in filter(None, (rule.source_ip_address, rule.destination_ip_address)):
        if ip_network(address, strict=False).version != rule.ip_version:
            reason = "Invalid input - IP addresses do not agree with IP Version."
            raise BadRequest("FirewallIpAddressConflict", reason)


def summary(rule: FirewallRule) -> str:
    def end(address: str | None, ports: str | None) -> str:
        return (address or "anywhere") + (f" port {ports}" if ports else "")

    return (
        f"{rule.action} {rule.protocol or 'any protocol'} from "
        f"{end(rule.source_ip_address, rule.source_port)} "
        f"to {end(rule.destination_ip_address, rule.destination_port)}"
    )
