"""A port is a switch port, and its memberships of a switch and of port groups."""

from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import NbIndex, Owned, external_ids, words
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.core.reconcile.adopted_rows import always, same_words, words_of
from deuteron.features.ids import AddressScopeId, PortId, SubnetId
from deuteron.features.networks.tables import NETWORK_KEY, Network
from deuteron.features.ports.options import SwitchPortOptions
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.security_groups.ovn import DROP_GROUP
from deuteron.features.security_groups.tables import SECURITY_GROUP_KEY

UP_ON_HOST = "neutron:host_id"
PARENT_HOST = "neutron:parent_hostname"
# Octavia's OVN provider answers for these addresses itself.
_LOAD_BALANCER_VIP_PREFIX = "ovn-lb-vip-"
_VTEP = ("vtep-physical-switch", "vtep-logical-switch")


class HeldAddress(NamedTuple):
    """With the little of its subnet that a port's rows need. A port may be in hundreds."""

    port_id: PortId
    address: str
    subnet_id: SubnetId
    ip_version: int
    cidr: str
    gateway_ip: str | None
    enable_dhcp: bool
    ipv6_address_mode: str | None
    scope_id: AddressScopeId | None

    @property
    def with_prefix(self) -> str:
        return f"{self.address}/{self.cidr.partition('/')[2]}"


class PortState(NamedTuple):
    port: Port
    network: Network
    addresses: list[HeldAddress]
    # Each is a MAC and an address or prefix.
    pairs: list[list[str]]
    security_group_ids: list[str]
    # By address, the ports that have it in their pairs. Only for a port that is on no host.
    parents: dict[str, list[str]]


def port_rows(state: PortState, settings: RowSettings) -> list[DesiredRow]:
    port, is_secured = state.port, _is_secured(state.port)
    group_ids = [] if names.is_trusted(port.device_owner) else state.security_group_ids
    type_ = _type(state)
    columns = {
        # ovn-controller matches this to the iface-id that Nova sets.
        "name": port.id,
        "type": type_,
        "enabled": port.admin_state_up,
        "addresses": _addresses(state, type_),
        "port_security": _port_security(state) if is_secured else set(),
        "parent_name": port.profile.get("parent_name"),
        "tag_request": port.profile["tag"] if "parent_name" in port.profile else None,
        "options": _options(state, type_, settings),
        "external_ids": _external_ids(state, group_ids),
    }
    holders = [NETWORK_KEY.anchor(port.network_id), *map(SECURITY_GROUP_KEY.anchor, group_ids)]
    holders += [DROP_GROUP] if is_secured else []
    memberships = tuple((holder, "ports") for holder in holders)
    return [DesiredRow(PORT_KEY.anchor(port.id), columns, memberships)]


def identity(state: PortState) -> str:
    return " ".join([state.port.mac_address, *(held.address for held in state.addresses)])


def takes_unknown_macs(state: PortState) -> bool:
    """With the address "unknown", it also receives the frames for MACs that no port declares."""
    return not (_is_secured(state.port) or _type(state) or is_balancers_address(state.port))


def is_balancers_address(port: Port) -> bool:
    """It only reserves an address for Octavia."""
    return not (port.device_owner or port.host) and port.name.startswith(_LOAD_BALANCER_VIP_PREFIX)


def _is_secured(port: Port) -> bool:
    is_exempt = names.is_trusted(port.device_owner) or _VTEP[0] in port.profile
    return port.port_security_enabled and not is_exempt


def _type(state: PortState) -> str:
    if state.port.is_external:
        return "external"
    if _is_local(state.port):
        return "localport"
    if _VTEP[0] in state.port.profile:
        return "vtep"
    return "virtual" if state.parents else ""


def _options(state: PortState, type_: str, settings: RowSettings) -> dict[str, str]:
    if type_ == "external":
        return {}
    if type_ == "virtual":
        address = next(held.address for held in state.addresses if held.address in state.parents)
        return {"virtual-ip": address, "virtual-parents": ",".join(state.parents[address])}
    of_vtep = {name: state.port.profile[name] for name in _VTEP} if type_ == "vtep" else {}
    return _placement(state.port, state.network.mtu, settings) | of_vtep


def _placement(port: Port, mtu: int, settings: RowSettings) -> dict[str, str]:
    options, host = {}, None if port.is_subport else port.host
    if port.vnic_type == "remote-managed":
        host = port.card_host
        if host:
            options = {
                "vif-plug-type": "representor",
                "vif-plug-mtu-request": str(mtu),
                "vif-plug:representor:pf-mac": port.profile["pf_mac_address"],
                "vif-plug:representor:vf-num": str(port.profile["vf_num"]),
            }
    if host:
        options["requested-chassis"] = ",".join(filter(None, (host, port.migrating_to)))
        strategy = settings.of(SwitchPortOptions).live_migration_activation_strategy
        # A vhost-user guest sends no RARP.
        if port.migrating_to and strategy and port.vif_type != "vhostuser":
            options["activation-strategy"] = strategy
    return options


def _is_local(port: Port) -> bool:
    """Such a port exists on every host, and its traffic never leaves that host."""
    is_monitor = port.device_owner == names.HEALTH_MONITOR_OWNER
    return is_monitor or names.is_metadata_port(port.device_owner, port.device_id)


def _addresses(state: PortState, type_: str) -> set[str]:
    port = state.port
    if is_balancers_address(port):
        return set()
    if port.device_owner == names.VPN_GATEWAY_OWNER and takes_unknown_macs(state):
        return {identity(state), "unknown"}
    if type_ == "vtep" or takes_unknown_macs(state):
        return {"unknown"}
    other_macs = (mac for mac, _ in state.pairs if mac != port.mac_address and _is_secured(port))
    return {identity(state), *other_macs}


def _port_security(state: PortState) -> set[str]:
    own_mac = state.port.mac_address
    with_own_mac = [address for mac, address in state.pairs if mac == own_mac]
    allowed = {" ".join([identity(state), *with_own_mac])}
    for mac, address in state.pairs:
        if mac != own_mac:
            allowed |= {f"{mac} {address}", f"VRRPv3 {own_mac} {mac} {address}"}
    return allowed


def _external_ids(state: PortState, group_ids: list[str]) -> dict[str, str]:
    port, cidrs = state.port, (held.with_prefix for held in state.addresses)
    parent_host = port.vif_details.get("parent_hostname")
    scopes = {held.ip_version: held.scope_id for held in state.addresses if held.scope_id}
    return {
        "neutron:port_name": port.name,
        "neutron:project_id": port.project_id,
        "neutron:device_id": port.device_id,
        "neutron:device_owner": port.device_owner,
        "neutron:network_name": names.switch_name(port.network_id),
        "neutron:cidrs": "" if _VTEP[0] in port.profile else " ".join(cidrs),
        "neutron:security_group_ids": " ".join(group_ids),
        "neutron:subnet_pool_addr_scope4": scopes.get(4, ""),
        "neutron:subnet_pool_addr_scope6": scopes.get(6, ""),
        "neutron:vnic_type": port.vnic_type,
        "neutron:port_capabilities": ";".join(port.profile.get("capabilities", ())),
        "neutron:mtu": str(state.network.mtu) if _is_local(port) or port.card_host else "",
        REVISION: str(port.revision_number),
        **({UP_ON_HOST: port.up_on_host} if port.up_on_host and not port.is_subport else {}),
        **({} if parent_host is None else {PARENT_HOST: parent_host}),
    }


def _same_lists(theirs: set[str], ours: set[str]) -> bool:
    """Each member is a MAC and then addresses."""
    theirs_, ours_ = (sorted((m.split()[:1], words_of(m)) for m in each) for each in (theirs, ours))
    return theirs_ == ours_


def _virtual_port(row: Row) -> list[str]:
    """It is one, or still names the host of its owner."""
    is_one = row["type"] == "virtual" or row["external_ids"].get(PARENT_HOST)
    return [row["name"]] if is_one else []


VIRTUAL_PORTS = NbIndex(nb_tables.SWITCH_PORT, _virtual_port)

OWNERSHIP = (
    Owned(
        nb_tables.SWITCH_PORT,
        identify=lambda row: PORT_KEY.anchor_named(row["name"]),
        columns=words("name type enabled addresses port_security tag_request parent_name"),
        maps={
            "external_ids": external_ids(
                "port_name project_id device_id device_owner network_name cidrs mtu vnic_type "
                "security_group_ids subnet_pool_addr_scope4 subnet_pool_addr_scope6 "
                "port_capabilities",
                REVISION,
                UP_ON_HOST,
                PARENT_HOST,
            ),
            "options": words(
                "requested-chassis activation-strategy virtual-ip virtual-parents vif-plug-type "
                "vif-plug-mtu-request vif-plug:representor:pf-mac vif-plug:representor:vf-num "
                "vtep-physical-switch vtep-logical-switch"
            ),
        },
        observed=["up"],
        equivalent={
            # Neutron brings this label up to date only now and then.
            ("external_ids", UP_ON_HOST): always,
            ("external_ids", PARENT_HOST): same_words,
            ("external_ids", "neutron:cidrs"): same_words,
            ("external_ids", "neutron:security_group_ids"): same_words,
            ("options", "virtual-parents"): same_words,
            ("addresses", ""): _same_lists,
            ("port_security", ""): _same_lists,
        },
    ),
    VIRTUAL_PORTS,
)
