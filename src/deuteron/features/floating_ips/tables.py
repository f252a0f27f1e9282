import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    NAME,
    Column,
    StandardRow,
    column,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import FloatingIpId, NetworkId, PortId, QosPolicyId, RouterId


class FloatingIp(
    StandardRow,
    table="floatingips",
    constraints=[sa.UniqueConstraint("port_id", "fixed_ip_address", "floating_network_id")],
):
    id: Column[FloatingIpId] = primary_id()
    floating_network_id: Column[NetworkId] = reference("networks", index=True)
    # The port that reserves its address.
    floating_port_id: Column[PortId] = reference("ports", unique=True)
    floating_ip_address: Column[str] = column(ADDRESS, index=True)
    port_id: Column[PortId | None] = reference("ports", null=True)
    fixed_ip_address: Column[str | None] = column(ADDRESS, null=True)
    router_id: Column[RouterId | None] = reference("routers", null=True, index=True)
    # Since the association. From then on, the port's own host can answer for the address.
    port_was_up: Column[bool] = column(sa.Boolean)
    # Other features keep these.
    dns_name: Column[str] = column(NAME)
    dns_domain: Column[str] = column(NAME)
    qos_policy_id: Column[QosPolicyId | None] = reference("qos_policies", null=True, index=True)

    @property
    def is_routed_without_port(self) -> bool:
        """Another feature has put it on a router, and decides where its traffic goes."""
        return self.router_id is not None and self.port_id is None


FLOATING_IP_KEY = KeyKind("floatingip", nb_tables.NAT)

FLOATING_IP = Kind(
    "floatingip",
    FloatingIp.id,
    ("FloatingIPNotFound", "Floating IP {id} could not be found"),
    is_own(FloatingIp),
    key_kind=FLOATING_IP_KEY,
    tags=tag_table(FloatingIp),
    named_by="floating_ip_address",
)
