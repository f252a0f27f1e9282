"""The providers that Placement should have. Ids and names are Neutron's, so we take its over."""

import math
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.hosts import Host
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.networks.options import SEGMENTS_PLUGIN
from deuteron.features.networks.tables import Segment
from deuteron.features.ports.tables import Port
from deuteron.features.qos import traits
from deuteron.features.qos.options import PLACEMENT_PLUGIN
from deuteron.features.sriov.nic_agents import NIC_AGENTS
from deuteron.features.subnets.tables import PortAddress, Subnet

# The source of a segment's provider.
SEGMENTS = ""

_DEFAULTS = {"allocation_ratio": float, "min_unit": int, "max_unit": int}
_DEFAULTS |= {"reserved": int, "step_size": int}
_ROUTED = (
    sa.select(Subnet.table, Segment.physical_network)
    .join(Segment.table, Segment.id == Subnet.segment_id)
    .where(Subnet.ip_version == 4)
)
# Nova accounts for its own ports, and each subnet for its DHCP address.
_TAKEN = (
    sa.select(Subnet.id, sa.func.count())
    .join(PortAddress.table, PortAddress.subnet_id == Subnet.id)
    .join(Port.table, Port.id == PortAddress.port_id)
    .where(
        Subnet.segment_id.is_not(None),
        Subnet.ip_version == 4,
        ~Port.device_owner.startswith(names.COMPUTE_OWNER_PREFIX),
        Port.device_owner.not_in(("network:dhcp", names.METADATA_OWNER)),
        PortAddress.ip_address.is_distinct_from(Subnet.gateway_ip),
    )
    .group_by(Subnet.id)
)


@dataclass(frozen=True)
class Provider:
    id: str
    name: str
    source: str
    # Its parent is one of ours, or the one that Nova keeps under this name.
    parent_id: str | None = None
    hypervisor: str | None = None
    traits: frozenset[str] = frozenset()
    inventories: Mapping[str, Json] = field(default_factory=dict)
    # Of a segment: the hosts that reach it, and those that are known not to.
    hosts: frozenset[str] = frozenset()
    other_hosts: frozenset[str] = frozenset()


class Capacity(msgspec.Struct):
    """As an SR-IOV agent reports it."""

    device_mappings: dict[str, list[str]] = {}
    resource_provider_bandwidths: dict[str, dict[str, int | None]] = {}
    resource_provider_inventory_defaults: dict[str, int | float] = {}
    resource_provider_hypervisors: dict[str, str] = {}


class _Driver(NamedTuple):
    agent_type: str
    namespace: uuid.UUID
    vnic_types: Collection[str]


_OVN = _Driver(
    "OVN Controller agent",
    uuid.UUID("5533233b-800c-11eb-b1f4-000056b2f5b8"),
    (
        *("normal", "direct", "direct-physical", "macvtap", "vdpa", "remote-managed"),
        *("baremetal", "virtio-forwarder"),
    ),
)
_SRIOV_NAMESPACE = uuid.UUID("87f1895c-73bb-11e8-9008-c4d987b2a692")


class Wanted(NamedTuple):
    providers: dict[str, Provider]
    # Those that we can see now. One that is away keeps its providers.
    sources: set[str]
    complaints: set[str]


def everything(ctx: Context) -> Wanted:
    others, found = ctx.settings.integrations, Wanted({}, set(), set())
    sriov = _Driver(NIC_AGENTS.agent_type, _SRIOV_NAMESPACE, others.sriov_vnic_types)
    tunnel = others.placement.tunnel_device
    for host in _hosts(ctx) if ctx.has(PLACEMENT_PLUGIN) else ():
        try:
            tree = list(_tree(_OVN, host.chassis, host.name, _capacity(host), tunnel))
        except ValueError as error:
            found.complaints.add(f"The ovn-cms-options of host {host.name} are wrong: {error}")
        else:
            _add(found, host.chassis, tree)
    for agent in NIC_AGENTS.everyone(ctx) if ctx.has(PLACEMENT_PLUGIN) else ():
        try:
            capacity = msgspec.convert(agent.configurations, Capacity)
            _add(found, agent.id, list(_tree(sriov, agent.id, agent.host, capacity, None)))
        except ValueError as error:
            found.complaints.add(f"The SR-IOV agent of host {agent.host} is wrong: {error}")
    if others.aggregates_api and ctx.has(SEGMENTS_PLUGIN):
        _add(found, SEGMENTS, _segments(ctx))
    return found


def _hosts(ctx: Context) -> list[Host]:
    """Without the chassis that a reinstalled host has left behind."""
    named = ctx.hosts.by_name
    return [host for host in ctx.hosts.all() if named.get(host.name, host).chassis == host.chassis]


def _add(found: Wanted, source: str, providers: Iterable[Provider]) -> None:
    found.sources.add(source)
    found.providers.update((provider.id, provider) for provider in providers)


def _capacity(host: Host) -> Capacity:
    def entries(option: str, *widths: int) -> list[list[str]]:
        listed = host.options.get(f"resource_provider_{option}", "").split(";")
        split = [[word.strip() for word in entry.split(":")] for entry in listed if entry.strip()]
        for words in split:
            if len(words) not in widths:
                raise ValueError(f"'{':'.join(words)}' does not fit resource_provider_{option}")
        return split

    def kbps(text: str) -> int | None:
        if text and not text.isdecimal():
            raise ValueError(f"'{text}' is no number of kbit/s")
        return int(text) if text else None

    capacity = Capacity()
    for physnet, _, bridge in (each.partition(":") for each in host.bridge_mappings.split(",")):
        capacity.device_mappings[physnet.strip()] = [bridge.strip()]
    for device, *rates in entries("bandwidths", 1, 3):
        by_direction = zip(("egress", "ingress"), map(kbps, rates), strict=False)
        capacity.resource_provider_bandwidths[device] = dict(by_direction)
    for name, value in entries("inventory_defaults", 2):
        if name not in _DEFAULTS:
            raise ValueError(f"'{name}' is not one of {', '.join(_DEFAULTS)}")
        if not 0 <= (number := _DEFAULTS[name](value)) < math.inf:
            raise ValueError(f"{name} cannot be {value}")
        capacity.resource_provider_inventory_defaults[name] = number
    for device, hypervisor in entries("hypervisors", 2):
        capacity.resource_provider_hypervisors[device] = hypervisor
    return capacity


def _tree(
    driver: _Driver, source: str, host: str, capacity: Capacity, tunnel: str | None
) -> Iterator[Provider]:
    """Below each hypervisor one provider for the agent, and below that one for each device."""
    vnic_traits = frozenset(map(traits.vnic_trait, driver.vnic_types))
    for device, rates in capacity.resource_provider_bandwidths.items():
        reached: list[str | None] = [None] if device == tunnel else []
        reached += [net for net, devices in capacity.device_mappings.items() if device in devices]
        if not reached:
            raise ValueError(f"{device} has a bandwidth, but is on no physical network")
        hypervisor = capacity.resource_provider_hypervisors.get(device, host)
        agent = Provider(
            str(uuid.uuid5(driver.namespace, hypervisor)),
            f"{hypervisor}:{driver.agent_type}",
            source,
            hypervisor=hypervisor,
            traits=vnic_traits,
        )
        yield agent
        yield Provider(
            str(uuid.uuid5(driver.namespace, f"{hypervisor}:{device}")),
            f"{agent.name}:{device}",
            source,
            parent_id=agent.id,
            traits=vnic_traits | set(map(traits.network_trait, reached)),
            inventories={
                name: {**capacity.resource_provider_inventory_defaults, "total": rates[direction]}
                for direction, name in traits.BANDWIDTH.items()
                if rates.get(direction)
            },
        )


def _segments(ctx: Context) -> Iterator[Provider]:
    if not (subnets := ctx.tx.all(_ROUTED)):
        return
    taken = {subnet_id: count for subnet_id, count in ctx.tx.all(_TAKEN)}  # noqa: C416
    reach = [(host.name, host.physnets) for host in _hosts(ctx)]
    reach += [(agent.host, NIC_AGENTS.physnets(agent)) for agent in NIC_AGENTS.everyone(ctx)]
    counts: dict[tuple[str, str | None], tuple[int, int]] = {}
    for row in subnets:
        subnet = Subnet.from_values(row)
        pools = subnet.allocation_pools
        if size := sum(
            int(IPv4Address(p["end"])) - int(IPv4Address(p["start"])) + 1 for p in pools
        ):
            key, gateway = (str(subnet.segment_id), row[-1]), bool(subnet.gateway_ip)
            total, reserved = counts.get(key, (0, 0))
            used = gateway + subnet.enable_dhcp + taken.get(subnet.id, 0)
            counts[key] = total + size + gateway, reserved + min(used, size + gateway)
    for (segment_id, physnet), (total, reserved) in counts.items():
        hosts = frozenset(name for name, physnets in reach if physnet in (None, *physnets))
        yield Provider(
            segment_id,
            f"Neutron segment id {segment_id}",
            SEGMENTS,
            inventories={"IPV4_ADDRESS": {"total": total, "reserved": reserved, "max_unit": 1}},
            hosts=hosts,
            other_hosts=frozenset(name for name, _ in reach) - hosts,
        )
