"""How Octavia's OVN provider marks its ports and its rows."""

from typing import NamedTuple

from deuteron.core import names
from deuteron.core.ovn.tables import LOAD_BALANCER
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Row
from deuteron.features.ports.tables import Port

# Older releases give the port no owner.
_OWNER, _NAME = names.BALANCER_VIP_OWNER, "ovn-lb-vip-"
_PORT_KEYS = ("neutron:vip_port_id", "neutron:additional_vip_port_ids")

IS_VIP = (Port.device_owner == _OWNER) | (
    (Port.device_owner == "") & (Port.host == "") & Port.name.like(f"{_NAME}%")
)


class Balancer(NamedTuple):
    """One for each of a load balancer's protocols."""

    # Octavia's id.
    name: str
    protocol: str
    vip_port_ids: list[str]
    # By `ADDRESS:PORT`, in the same form.
    members: dict[str, list[str]]


def is_vip(port: Port) -> bool:
    has_no_owner = not (port.device_owner or port.host)
    return port.device_owner == _OWNER or (has_no_owner and port.name.startswith(_NAME))


async def balancers(north: Client) -> list[Balancer]:
    found = await north.select(LOAD_BALANCER, [], ("name", "protocol", "vips", "external_ids"))
    return [_balancer(row) for row in found if _PORT_KEYS[0] in row["external_ids"]]


def _balancer(row: Row) -> Balancer:
    return Balancer(
        row["name"],
        row["protocol"] or "tcp",
        [id_ for key in _PORT_KEYS for id_ in row["external_ids"].get(key, "").split(",") if id_],
        {vip: [*filter(None, members.split(","))] for vip, members in row["vips"].items()},
    )
