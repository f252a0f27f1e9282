from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.core.errors import BadRequest, invalid_input
from deuteron.core.json import Json
from deuteron.core.net import dhcp
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.ports import aggregates, profiles, service
from deuteron.features.ports.options import (
    DEVICE_PROFILE_PLUGIN,
    HARDWARE_OFFLOAD_PLUGIN,
    NUMA_PLUGIN,
    TRUSTED_PLUGIN,
    UPLINK_STATUS_PLUGIN,
)
from deuteron.features.ports.tables import PORT, AddressPair, Port
from deuteron.features.security_groups.tables import PortSecurityGroup
from deuteron.features.subnets.tables import PortAddress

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


def _fill_fixed_ips(_ctx: Context, ports: Mapping[Any, Json]) -> None:
    for port in ports.values():
        port["fixed_ips"] = [
            {"subnet_id": subnet_id, "ip_address": address}
            for address, subnet_id in aggregates.addresses(port["fixed_ips"])
        ]


def _fill_security_groups(_ctx: Context, ports: Mapping[Any, Json]) -> None:
    for port in ports.values():
        port["security_groups"] = aggregates.groups(port["security_groups"])


def _fill_pairs(_ctx: Context, ports: Mapping[Any, Json]) -> None:
    for port in ports.values():
        port["allowed_address_pairs"] = [
            {"mac_address": mac, "ip_address": address}
            for mac, address in aggregates.pairs(port["allowed_address_pairs"])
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
        return Port.id.in_(sa.select(table.c.port_id).where(*conditions))

    return where


def _matches(table: sa.Table, name: str, values: Sequence[str]) -> sa.ColumnElement[bool]:
    if name == "ip_address_substr":
        return sa.or_(*(table.c.ip_address.contains(part, autoescape=True) for part in values))
    if name == "ip_address":
        values = [(v.prefix_or_none(each) or each) if "/" in each else each for each in values]
    type_ = {"ip_address": v.ADDRESS, "mac_address": v.MAC}.get(name, v.TEXT)
    return table.c[name].in_([type_.from_query(value) for value in values])


def _where_security_groups(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    members = PortSecurityGroup.table.c
    return Port.id.in_(sa.select(members.port_id).where(members.security_group_id.in_(ids)))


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
            source=aggregates.ADDRESSES,
            fill=_fill_fixed_ips,
            where=_where_pairs(PortAddress.table, "ip_address", "subnet_id", "ip_address_substr"),
        ),
        Field(
            "security_groups",
            v.optional(v.list_of(v.UUID), list),
            ALWAYS,
            source=aggregates.GROUPS,
            fill=_fill_security_groups,
            where=_where_security_groups,
        ),
        Field(
            "allowed_address_pairs",
            v.optional(_PAIRS, list),
            ALWAYS,
            source=aggregates.PAIRS,
            fill=_fill_pairs,
            where=_where_pairs(AddressPair.table, "ip_address", "mac_address"),
        ),
        Field("binding:host_id", v.optional(profiles.HOST, str), ALWAYS, source=Port.host),
        Field("binding:vnic_type", profiles.VNIC_TYPE, ALWAYS, "normal", source=Port.vnic_type),
        Field("binding:profile", profiles.PROFILE, ALWAYS, source=Port.profile),
        Field("binding:vif_type", v.TEXT, source=Port.vif_type),
        Field("binding:vif_details", v.OBJECT, source=Port.vif_details),
        *profiles.FIELDS,
    ),
    create=service.create,
    lock_for_create=service.lock_for_create,
    is_core=True,
    batch_key="network_id",
    update=service.update,
    delete=service.delete,
    lock_first=service.lock_first,
)

EXTENSIONS = (
    Extension(
        "allowed-address-pairs", "Allowed Address Pairs", "Further addresses that a port may use"
    ),
    Extension("binding", "Port Binding", "The host of a port, and how to plug it there"),
    Extension("binding-extended", "Port Bindings Extended", "A second binding, for migrations"),
    Extension("extra_dhcp_opt", "Neutron Extra DHCP options", "A port's own DHCP options"),
    Extension(
        "ip-substring-filtering", "IP address substring filtering", "Finds ports by part of an IP"
    ),
    Extension(
        "port-mac-address-regenerate", "Neutron Port MAC address regenerate", "A new MAC on request"
    ),
    Extension("port-security", "Port Security", "Anti-spoofing and filtering can be turned off"),
    Extension(
        "tag-ports-during-bulk-creation",
        "Tag Ports During Bulk Creation",
        "Tags in a bulk of ports",
    ),
    Extension(
        "port-device-profile", "Port device profile", "For accelerators", DEVICE_PROFILE_PLUGIN
    ),
    Extension(
        "port-hardware-offload-type", "Port hardware offload", "switchdev", HARDWARE_OFFLOAD_PLUGIN
    ),
    Extension(
        "port-numa-affinity-policy",
        "Port NUMA affinity policy",
        "For Nova's scheduler",
        NUMA_PLUGIN,
    ),
    Extension(
        "port-numa-affinity-policy-socket",
        'Port NUMA affinity policy "socket"',
        "One more policy",
        NUMA_PLUGIN,
    ),
    Extension("port-trusted-vif", "Port trusted vif", "Trusted virtual functions", TRUSTED_PLUGIN),
    Extension(
        "uplink-status-propagation",
        "Uplink status propagation extension",
        "For SR-IOV",
        UPLINK_STATUS_PLUGIN,
    ),
    Extension(
        "uplink-status-propagation-updatable",
        "Uplink status propagation updatable extension",
        "It can change",
        UPLINK_STATUS_PLUGIN,
    ),
)
