from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.floating_ips import service
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports.tables import Port
from deuteron.features.subnets.tables import Subnet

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
    sa.select(FloatingIp.id, *Port.table.c[_DETAILS])
    .join(Port.table, Port.id == FloatingIp.port_id)
    .where(in_list(FloatingIp.id))
)
_STATUS = sa.case((FloatingIp.router_id.is_(None), "DOWN"), else_="ACTIVE")


def _fill_port_details(ctx: Context, items: Mapping[Any, Json]) -> None:
    details = {
        row[0]: dict(zip(_DETAILS, row[1:], strict=True)) for row in ctx.tx.all_in(_PORTS, items)
    }
    for id_, item in items.items():
        item["port_details"] = details.get(id_)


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
        Field("port_details", v.optional(v.OBJECT), fill=_fill_port_details),
    ),
    create=service.create,
    update=service.update,
    delete=service.delete,
)


def _pools(ctx: Context, _call: Call) -> list[Json]:
    external = (network.id for network in ctx.tx.select(Network.external, [True]))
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
        for s in ctx.tx.select(Subnet.network_id, visible)
        if s.ip_version == 4
    ]


ENDPOINTS = (
    Endpoint("GET", "floatingip-pools", "get_floatingip_pool", _pools, lists="floatingip_pools"),
)

EXTENSIONS = (
    Extension(
        "fip-port-details", "Floating IP Port Details Extension", "A floating IP shows its port"
    ),
    Extension(
        "floating-ip-router-writable",
        "Floating IP router writable",
        "A floating IP can name its router",
    ),
    Extension(
        "floatingip-pools", "Floating IP Pools Extension", "The subnets that floating IPs come from"
    ),
)
