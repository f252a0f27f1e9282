"""Port forwardings are load balancers, on the router and on the switches behind it."""

import re
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.floating_ips.ovn import FLOATING_IP_ID
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.port_forwarding.tables import FORWARDING_KEY
from deuteron.features.routers.ovn import ROUTER_NAME
from deuteron.features.routers.tables import ROUTER_KEY

_PREFIX = "pf-floatingip-"
_NAME = re.compile(_PREFIX + r"([0-9a-f-]{36}-[a-z]{3,4}(-[0-9]{1,5})?)")


class Balancer(NamedTuple):
    id: str
    floating_ip: FloatingIp
    protocol: str
    # By the floating IP's single ports. Otherwise it is for one port of a range.
    is_shared: bool
    network_ids: list[NetworkId]
    # Where each `address:port` leads.
    targets: dict[str, str]


def balancer_rows(balancer: Balancer, _settings: RowSettings) -> list[DesiredRow]:
    floating_ip = balancer.floating_ip
    assert floating_ip.router_id
    columns = {
        "name": _PREFIX + balancer.id,
        "protocol": balancer.protocol,
        "vips": balancer.targets,
        "external_ids": {
            "neutron:device_owner": "port_forwarding_plugin",
            FLOATING_IP_ID: floating_ip.id,
            ROUTER_NAME: names.switch_name(floating_ip.router_id),
            **({REVISION: str(floating_ip.revision_number)} if balancer.is_shared else {}),
        },
    }
    holders = (
        ROUTER_KEY.anchor(floating_ip.router_id),
        *map(NETWORK_KEY.anchor, balancer.network_ids),
    )
    memberships = tuple((holder, "load_balancer") for holder in holders)
    return [DesiredRow(FORWARDING_KEY.anchor(balancer.id), columns, memberships)]


def _identify(row: Row) -> RowId | None:
    match = _NAME.fullmatch(row["name"])
    return FORWARDING_KEY.anchor(match[1]) if match else None


OWNERSHIP = (
    Owned(
        nb_tables.LOAD_BALANCER,
        identify=_identify,
        columns=["name", "protocol", "vips"],
        maps={"external_ids": external_ids("device_owner", FLOATING_IP_ID, ROUTER_NAME, REVISION)},
    ),
    Owned(nb_tables.SWITCH, containers={"load_balancer": nb_tables.LOAD_BALANCER}),
    Owned(nb_tables.ROUTER, containers={"load_balancer": nb_tables.LOAD_BALANCER}),
)
