import re
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.resources.dns import fields as dns
from deuteron.resources.floating import attachments, forwarding, rules
from deuteron.resources.kinds import FLOATING_IP, FORWARDING, NETWORK
from deuteron.resources.machinery import reading, records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.resources.machinery.endpoint import Call, Endpoint
from deuteron.resources.machinery.standard import standard, unowned
from deuteron.resources.qos import usage as qos
from deuteron.store import tables as t
from deuteron.store.transaction import among

_DETAILS = (
    "name",
    "network_id",
    "mac_address",
    "admin_state_up",
    "status",
    "device_id",
    "device_owner",
)
_PORTS = (
    sa.select(t.floatingips.c.id, *t.ports.c[_DETAILS])
    .join(t.ports, t.ports.c.id == t.floatingips.c.port_id)
    .where(among(t.floatingips.c.id))
)
_IN_A_FLOATING_IP = frozenset(
    ("id", "protocol", "internal_port_id", "internal_ip_address", "internal_port", "external_port")
)
_STATUS = sa.case((t.floatingips.c.router_id.is_(None), "DOWN"), else_="ACTIVE")


def _fill_port_details(ctx: Context, items: Mapping[str, Json]) -> None:
    details = {
        row[0]: dict(zip(_DETAILS, row[1:], strict=True)) for row in ctx.tx.all_in(_PORTS, items)
    }
    for id_, item in items.items():
        item["port_details"] = details.get(id_)


def _fill_forwardings(ctx: Context, items: Mapping[str, Json]) -> None:
    rows = ctx.tx.grouped(t.port_forwardings.c.floatingip_id, items)
    ids = [row.id for each in rows.values() for row in each]
    shown = reading.by_id(ctx.elevated(), PORT_FORWARDINGS, ids, _IN_A_FLOATING_IP)
    for id_, item in items.items():
        item["port_forwardings"] = [shown[row.id] for row in rows[id_]]


FLOATING_IPS = Resource(
    FLOATING_IP,
    "floatingips",
    "floatingips",
    (
        *standard(FLOATING_IP),
        Field("floating_network_id", v.UUID, ON_CREATE, REQUIRED),
        Field("floating_ip_address", v.optional(v.ADDRESS), ON_CREATE, None),
        Field("subnet_id", v.optional(v.UUID), ON_CREATE, None),
        Field("port_id", v.optional(v.UUID), ALWAYS, None),
        Field("fixed_ip_address", v.optional(v.ADDRESS), ALWAYS, None),
        Field("router_id", v.optional(v.UUID), ALWAYS, None),
        Field("status", v.one_of("ACTIVE", "DOWN"), source=_STATUS),
        qos.FIELD,
        *dns.OF_FLOATING_IPS,
        Field("port_details", v.optional(v.OBJECT), fill=_fill_port_details),
        Field(
            "port_forwardings",
            v.list_of(v.OBJECT),
            fill=_fill_forwardings,
            feature=Feature.PORT_FORWARDING,
        ),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
)


def _span(value: Any) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})(?::([0-9]{1,5}))?", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 65535:
        raise v.Invalid(f"'{value}' is not a port or a range of ports within 1:65535")
    return int(match[1]), int(match[2] or match[1])


def _port_fields(side: str) -> Iterator[Field]:
    low, high = t.port_forwardings.c[f"{side}_low", f"{side}_high"]
    single = sa.case((low == high, low), else_=None)
    yield Field(f"{side}_port", v.optional(v.between(1, 65535)), ALWAYS, source=single)
    both = sa.cast(low, sa.String(5)) + ":" + sa.cast(high, sa.String(5))
    span = v.Type(_span, {"type": "string", "examples": ["8000:8010"]})
    yield Field(f"{side}_port_range", v.optional(span), ALWAYS, source=both)


PORT_FORWARDINGS = Resource(
    FORWARDING,
    "port_forwardings",
    "port_forwardings",
    (
        *unowned(),
        *_port_fields("external"),
        *_port_fields("internal"),
        Field(
            "protocol",
            v.one_of("tcp", "udp", "sctp", of=v.refined(v.TEXT, str.lower)),
            ALWAYS,
            REQUIRED,
        ),
        Field("internal_port_id", v.UUID, ALWAYS, REQUIRED),
        Field("internal_ip_address", v.ADDRESS, ALWAYS, REQUIRED),
        Field("description", v.text(1024), ALWAYS, ""),
    ),
    create=forwarding.create,
    update=forwarding.update,
    delete=attachments.remove_forwarding,
    parent=FLOATING_IPS,
    known_to_policy_as="floatingip_port_forwarding",
    feature=Feature.PORT_FORWARDING,
)


def _pools(ctx: Context, _call: Call) -> list[Json]:
    external = (network.id for network in ctx.tx.select(t.networks.c.external, [True]))
    visible = [network.id for network in records.find(ctx, NETWORK, external)]
    owner = dict.fromkeys(("project_id", "tenant_id"), ctx.caller.project_id)
    return [
        {
            "subnet_id": s.id,
            "subnet_name": s.name,
            "network_id": s.network_id,
            "cidr": s.cidr,
            **owner,
        }
        for s in ctx.tx.select(t.subnets.c.network_id, visible)
        if s.ip_version == 4
    ]


ENDPOINTS = (
    Endpoint("GET", "floatingip-pools", "get_floatingip_pool", _pools, lists="floatingip_pools"),
)
