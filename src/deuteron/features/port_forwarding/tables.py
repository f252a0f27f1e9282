from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    WORD,
    Column,
    IdentifiedRow,
    column,
    primary_id,
    reference,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.kind import Kind, is_in_own
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import FloatingIpId, PortId
from deuteron.store.columns import text

PortForwardingId = NewType("PortForwardingId", str)


class PortForwarding(IdentifiedRow, table="port_forwardings"):
    id: Column[PortForwardingId] = primary_id()
    floatingip_id: Column[FloatingIpId] = reference("floatingips", index=True)
    description: Column[str] = column(text(1024))
    protocol: Column[str] = column(WORD)
    external_low: Column[int] = column(sa.Integer)
    external_high: Column[int] = column(sa.Integer)
    internal_port_id: Column[PortId] = reference("ports", index=True)
    internal_ip_address: Column[str] = column(ADDRESS)
    internal_low: Column[int] = column(sa.Integer)
    internal_high: Column[int] = column(sa.Integer)

    @property
    def external(self) -> range:
        return range(self.external_low, self.external_high + 1)

    @property
    def internal(self) -> range:
        return range(self.internal_low, self.internal_high + 1)

    def balancer_ids(self) -> list[str]:
        """A floating IP's single ports share a load balancer. Each port of a range has its own."""
        shared = f"{self.floatingip_id}-{self.protocol}"
        return [f"{shared}-{port}" for port in self.external] if self.external[1:] else [shared]


# One of those load balancers.
FORWARDING_KEY = KeyKind("forwarding", nb_tables.LOAD_BALANCER, has_own_uuids=False)

FORWARDING = Kind(
    "port_forwarding",
    PortForwarding.id,
    ("PortForwardingNotFound", "Port Forwarding {id} could not be found."),
    is_in_own(FloatingIp, PortForwarding.floatingip_id),
)
