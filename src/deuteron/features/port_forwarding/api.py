import re
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.config.plugins import Plugin
from deuteron.core.json import Json
from deuteron.core.resources import reading
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, REQUIRED, ExtraFields, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import unowned
from deuteron.features.floating_ips.api import FLOATING_IPS
from deuteron.features.port_forwarding import service
from deuteron.features.port_forwarding.tables import FORWARDING, PortForwarding

PORT_FORWARDING_PLUGIN = Plugin(["port_forwarding", "PortForwardingPlugin"])
_IN_A_FLOATING_IP = frozenset(
    ("id", "protocol", "internal_port_id", "internal_ip_address", "internal_port", "external_port")
)


def _span(value: Any) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})(?::([0-9]{1,5}))?", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 65535:
        raise v.Invalid(f"'{value}' is not a port or a range of ports within 1:65535")
    return int(match[1]), int(match[2] or match[1])


def _port_fields(side: str) -> Iterator[Field]:
    low, high = PortForwarding.table.c[f"{side}_low", f"{side}_high"]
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
    create=service.create,
    update=service.update,
    delete=service.delete,
    parent=FLOATING_IPS,
    known_to_policy_as="floatingip_port_forwarding",
    plugin=PORT_FORWARDING_PLUGIN,
)


def _fill_forwardings(ctx: Context, items: Mapping[Any, Json]) -> None:
    rows = ctx.tx.grouped(PortForwarding.floatingip_id, items)
    ids = [row.id for each in rows.values() for row in each]
    shown = reading.by_id(ctx.elevated(), PORT_FORWARDINGS, ids, _IN_A_FLOATING_IP)
    for id_, item in items.items():
        item["port_forwardings"] = [shown[row.id] for row in rows[id_]]


FLOATING_IP_FIELDS = ExtraFields(
    FLOATING_IPS,
    [
        Field(
            "port_forwardings",
            v.list_of(v.OBJECT),
            fill=_fill_forwardings,
            plugin=PORT_FORWARDING_PLUGIN,
        )
    ],
)

EXTENSIONS = (
    Extension(
        "floating-ip-port-forwarding",
        "Floating IP Port Forwarding",
        "Single ports are sent on",
        PORT_FORWARDING_PLUGIN,
    ),
    Extension(
        "floating-ip-port-forwarding-description",
        "Port forwarding description",
        "A description",
        PORT_FORWARDING_PLUGIN,
    ),
    Extension(
        "floating-ip-port-forwarding-detail",
        "Port forwarding detail",
        "Ids in a floating IP",
        PORT_FORWARDING_PLUGIN,
    ),
    Extension(
        "floating-ip-port-forwarding-port-ranges",
        "Port forwarding ranges",
        "Ranges of ports",
        PORT_FORWARDING_PLUGIN,
    ),
    Extension(
        "expose-port-forwarding-in-fip",
        "Expose Port Forwarding in FIP",
        "In their floating IP",
        PORT_FORWARDING_PLUGIN,
    ),
)
