import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    ID,
    MAC,
    NAME,
    WORD,
    Column,
    StandardRow,
    TableRow,
    column,
    json_list,
    json_object,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.json import Json
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_in_own, is_own
from deuteron.features.ids import (
    NetworkId,
    PortId,
    QosPolicyId,
    RouterId,
    SegmentId,
    SubnetId,
    TrunkId,
)
from deuteron.features.networks.tables import Network
from deuteron.store.columns import SERIAL, text

UNBOUND = "unbound"
FAILED = "binding_failed"


class Port(
    StandardRow,
    table="ports",
    constraints=[
        sa.UniqueConstraint("trunk_id", "trunk_tag"),
        sa.UniqueConstraint("network_id", "mac_address"),
        # These find the few special ports of a large network.
        sa.Index("ix_ports_network_routers", "network_id", "router_id"),
        sa.Index("ix_ports_network_owners", "network_id", "device_owner"),
        sa.Index("ix_ports_network_externals", "network_id", "is_external"),
        sa.Index("ix_ports_boots", "status", "bound_at"),
    ],
):
    id: Column[PortId] = primary_id()
    name: Column[str] = column(NAME, index=True)
    network_id: Column[NetworkId] = reference("networks")
    mac_address: Column[str] = column(MAC, index=True)
    admin_state_up: Column[bool] = column(sa.Boolean, default=lambda: True)
    status: Column[str] = column(WORD, default=lambda: "DOWN")
    device_id: Column[str] = column(NAME, index=True)
    device_owner: Column[str] = column(NAME)
    port_security_enabled: Column[bool] = column(sa.Boolean)
    ip_allocation: Column[str] = column(WORD, default=lambda: "immediate")
    extra_dhcp_opts: Column[list[Json]] = json_list()
    # Such a port has DHCP rows of its own, which follow its subnets.
    has_dhcp_opts: Column[bool] = column(sa.Boolean)

    # How it is to be plugged.
    host: Column[str] = column(NAME, index=True)
    vnic_type: Column[str] = column(WORD, default=lambda: "normal")
    profile: Column[Json] = json_object()
    device_profile: Column[str | None] = column(NAME, null=True)
    hardware_offload_type: Column[str | None] = column(WORD, null=True)
    numa_affinity_policy: Column[str | None] = column(WORD, null=True)
    trusted: Column[bool | None] = column(sa.Boolean, null=True)
    propagate_uplink_status: Column[bool] = column(sa.Boolean, default=lambda: True)
    # It is outside of OVN, which only answers its DHCP and metadata requests.
    is_external: Column[bool] = column(sa.Boolean)

    # Its active binding.
    vif_type: Column[str] = column(WORD, default=lambda: UNBOUND, index=True)
    vif_details: Column[Json] = json_object()
    # The chassis that the binding chose, or why it chose none.
    chassis: Column[str | None] = column(NAME, null=True)
    binding_refusal: Column[str | None] = column(text(1024), null=True)
    bound_at: Column[float | None] = column(sa.Double, null=True)
    segment_id: Column[SegmentId | None] = column(ID, null=True)
    # The host that runs OVN for it, where that is a network card's own.
    card_host: Column[str | None] = column(NAME, null=True)
    # The target of a live migration, and the one that Nova has been told is ready.
    migrating_to: Column[str | None] = column(NAME, null=True, index=True)
    ready_on_host: Column[str | None] = column(NAME, null=True)

    # The host on which the port was last announced to be up.
    up_on_host: Column[str | None] = column(NAME, null=True)
    up_at: Column[float | None] = column(sa.Double, null=True)
    # What came of the last attempt to send Nova `network-vif-plugged`. Empty: Nova took it.
    nova_objection: Column[str | None] = column(NAME, null=True)
    nova_asked_at: Column[float | None] = column(sa.Double, null=True)

    # Other features keep these.
    # Clients can write `device_id`. Only a router sets this, on its interfaces and gateways.
    router_id: Column[RouterId | None] = reference("routers", null=True, index=True)
    # Of a parent and of its subports. Only they have a tag.
    trunk_id: Column[TrunkId | None] = reference("trunks", null=True)
    trunk_tag: Column[int | None] = column(sa.Integer, null=True)
    qos_policy_id: Column[QosPolicyId | None] = reference("qos_policies", null=True, index=True)
    dns_name: Column[str] = column(NAME)
    dns_domain: Column[str] = column(NAME)
    pvlan_type: Column[str | None] = column(WORD, null=True)
    pvlan_community: Column[str | None] = column(NAME, null=True)

    @property
    def is_bound(self) -> bool:
        return self.vif_type not in (UNBOUND, FAILED)

    @property
    def is_subport(self) -> bool:
        return self.trunk_tag is not None

    @property
    def has_own_binding(self) -> bool:
        """Otherwise another feature decides where it is."""
        return not (self.router_id or self.is_subport)


class InactiveBinding(TableRow, table="inactive_bindings"):
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    host: Column[str] = column(NAME, primary_key=True)
    vnic_type: Column[str] = column(WORD)
    profile: Column[Json] = json_object()
    vif_type: Column[str] = column(WORD)
    vif_details: Column[Json] = json_object()


class AddressPair(TableRow, table="address_pairs"):
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    mac_address: Column[str] = column(MAC, primary_key=True)
    ip_address: Column[str] = column(ADDRESS, primary_key=True, index=True)


class PastAddress(
    TableRow,
    table="past_addresses",
    constraints=[sa.Index("ix_past_addresses_address", "address", "held_until", "held_since")],
):
    """An IP address or a MAC that a port has given up. It outlives the port."""

    id: Column[int] = column(SERIAL, primary_key=True, autoincrement=True)
    address: Column[str] = column(ADDRESS)
    # For a MAC, the port's creation.
    held_since: Column[float] = column(sa.Double)
    held_until: Column[float] = column(sa.Double)
    port_id: Column[PortId] = column(ID)
    project_id: Column[str] = column(NAME)
    network_id: Column[NetworkId] = column(ID)
    subnet_id: Column[SubnetId | None] = column(ID, null=True)


class ProvisioningBlock(TableRow, table="provisioning_blocks"):
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    entity: Column[str] = column(WORD, primary_key=True)


FIXED_IP_LIST = Aspect("a port's addresses")
# The metadata port marks the subnets that such a change concerns, and spares all the others.
METADATA_ADDRESS = Aspect("the metadata port's address in one subnet")
SECURITY = Aspect("a port's security groups or address pairs")

PORT_KEY = KeyKind("port", nb_tables.SWITCH_PORT)

PORT = Kind(
    "port",
    Port.id,
    ("PortNotFound", "Port {id} could not be found."),
    is_own(Port) | is_in_own(Network, Port.network_id),
    key_kind=PORT_KEY,
    first_revision=1,
    usable=is_own(Port),
    tags=tag_table(Port),
)
