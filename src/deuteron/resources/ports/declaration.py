from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model import dhcp
from deuteron.model.errors import BadRequest, invalid_input
from deuteron.resources.dns import fields as dns
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.resources.machinery.standard import standard
from deuteron.resources.ports import profiles, pvlan, rules, subports
from deuteron.resources.qos import requests
from deuteron.resources.qos import usage as qos
from deuteron.store import port_parts
from deuteron.store import tables as t

_BLANKABLE_DHCP_OPTIONS = ("router", "classless-static-route")


def _distinct_addresses(fixed_ips: list[Json]) -> list[Json]:
    seen = set()
    for address in (entry["ip_address"] for entry in fixed_ips if "ip_address" in entry):
        if address in seen:
            raise v.Invalid(f"Duplicate IP address '{address}'")
        seen.add(address)
    return fixed_ips


def _address_or_prefix(value: Any) -> Any:
    if isinstance(value, str) and "/" in value:
        return v.PREFIX.parse(value)
    return v.ADDRESS.parse(value)


def _pair(pair: Json) -> Json:
    if "ip_address" not in pair:
        raise BadRequest(
            "AllowedAddressPairsMissingIP", "AllowedAddressPair must contain ip_address"
        )
    return pair


def _dhcp_option(option: Json) -> Json:
    option = {**option, "ip_version": option.get("ip_version", 4)}
    name, value = option["opt_name"], option["opt_value"]
    if not name.strip() or (value and not value.strip()):
        raise v.Invalid("Blank strings are not permitted")
    if any(len(text.splitlines()) > 1 for text in (name, value or "")):
        raise invalid_input("The name and the value of a DHCP option must each be one line")
    if value == "" and name not in _BLANKABLE_DHCP_OPTIONS:
        raise v.Invalid("'' Blank strings are not permitted")
    try:
        dhcp.to_ovn(option["ip_version"], name, value)
    except ValueError as error:
        raise v.Invalid(str(error)) from None
    return option


FIXED_IPS = v.refined(
    v.list_of(
        v.open_object_of({}, {"subnet_id": v.UUID, "ip_address": v.ADDRESS}),
        not_a_list="Invalid data format for fixed IP: '{}'",
        repeated=None,
    ),
    _distinct_addresses,
)
_PAIR_MEMBERS = {
    "ip_address": v.Type(_address_or_prefix, v.CIDR.schema),
    "mac_address": v.optional(v.MAC),
}
_PAIRS = v.list_of(v.refined(v.object_of({}, _PAIR_MEMBERS), _pair), repeated=None)
_DHCP_OPTION = v.object_of(
    {"opt_name": v.text(64), "opt_value": v.optional(v.TEXT)},
    {"ip_version": v.IP_VERSION},
)
_DHCP_OPTIONS = v.list_of(
    v.refined(_DHCP_OPTION, _dhcp_option), repeated=None, max_length=dhcp.MAX_OPTIONS
)


def _fill_fixed_ips(_ctx: Context, ports: Mapping[str, Json]) -> None:
    for port in ports.values():
        port["fixed_ips"] = [
            {"subnet_id": subnet_id, "ip_address": address}
            for address, subnet_id in port_parts.addresses(port["fixed_ips"])
        ]


def _fill_security_groups(_ctx: Context, ports: Mapping[str, Json]) -> None:
    for port in ports.values():
        port["security_groups"] = port_parts.groups(port["security_groups"])


def _fill_pairs(_ctx: Context, ports: Mapping[str, Json]) -> None:
    for port in ports.values():
        port["allowed_address_pairs"] = [
            {"mac_address": mac, "ip_address": address}
            for mac, address in port_parts.pairs(port["allowed_address_pairs"])
        ]


def _where_pairs(table: sa.Table, *names: str) -> Any:
    """For filters written as `name=value`: all names must match one child row."""

    def where(given: Sequence[str]) -> sa.ColumnElement[bool]:
        wanted: dict[str, list[str]] = {}
        for text in given:
            name, equals, value = map(str.strip, text.partition("="))
            if not (name and equals):
                raise invalid_input(f"'{text}' is not of the form <key>=[value]")
            if name not in names:
                raise invalid_input(f"'{name}' is none of {', '.join(names)}")
            wanted.setdefault(name, []).append(value)
        conditions = [_matches(table, name, values) for name, values in wanted.items()]
        return t.ports.c.id.in_(sa.select(table.c.port_id).where(*conditions))

    return where


def _matches(table: sa.Table, name: str, values: Sequence[str]) -> sa.ColumnElement[bool]:
    if name == "ip_address_substr":
        return sa.or_(*(table.c.ip_address.contains(part, autoescape=True) for part in values))
    if name == "ip_address":
        values = [(v.prefix_or_none(each) or each) if "/" in each else each for each in values]
    type_ = {"ip_address": v.ADDRESS, "mac_address": v.MAC}.get(name, v.TEXT)
    return table.c[name].in_([type_.from_query(value) for value in values])


def _where_security_groups(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    members = t.port_security_groups.c
    return t.ports.c.id.in_(sa.select(members.port_id).where(members.security_group_id.in_(ids)))


_c = t.ports.c

PORTS = Resource(
    PORT,
    "ports",
    "ports",
    (
        *standard(PORT),
        Field("name", v.NAME, ALWAYS, ""),
        Field("network_id", v.UUID, ON_CREATE, REQUIRED),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("mac_address", v.optional(v.MAC), ALWAYS),
        Field("device_id", v.TEXT, ALWAYS, ""),
        Field("device_owner", v.TEXT, ALWAYS, ""),
        Field("status", v.one_of("ACTIVE", "DOWN", "N/A")),
        Field("port_security_enabled", v.BOOLEAN, ALWAYS),
        Field("extra_dhcp_opts", v.optional(_DHCP_OPTIONS, list), ALWAYS, []),
        Field(
            "fixed_ips",
            FIXED_IPS,
            ALWAYS,
            source=port_parts.ADDRESSES,
            fill=_fill_fixed_ips,
            where=_where_pairs(t.port_addresses, "ip_address", "subnet_id", "ip_address_substr"),
        ),
        Field(
            "security_groups",
            v.optional(v.list_of(v.UUID), list),
            ALWAYS,
            source=port_parts.GROUPS,
            fill=_fill_security_groups,
            where=_where_security_groups,
        ),
        Field(
            "allowed_address_pairs",
            v.optional(_PAIRS, list),
            ALWAYS,
            source=port_parts.PAIRS,
            fill=_fill_pairs,
            where=_where_pairs(t.address_pairs, "ip_address", "mac_address"),
        ),
        Field("binding:host_id", v.optional(profiles.HOST, str), ALWAYS, source=_c.host),
        Field("binding:vnic_type", profiles.VNIC_TYPE, ALWAYS, "normal", source=_c.vnic_type),
        Field("binding:profile", profiles.PROFILE, ALWAYS, source=_c.profile),
        Field("binding:vif_type", v.TEXT, source=_c.vif_type),
        Field("binding:vif_details", v.OBJECT, source=_c.vif_details),
        Field("ip_allocation", v.one_of("immediate", "deferred", "none"), feature=Feature.SEGMENTS),
        *profiles.FIELDS,
        *pvlan.FIELDS,
        *dns.OF_PORTS,
        qos.FIELD,
        *requests.PORT_FIELDS,
        subports.DETAILS,
    ),
    create=rules.create,
    before_create=rules.before_create,
    queues_on="network_id",
    update=rules.update,
    delete=rules.delete,
    lock_first=rules.lock_first,
)
