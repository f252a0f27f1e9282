"""A QoS policy is up to two rows on a switch, for each port, floating IP or gateway that has it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import Key, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.floating_ips.ovn import FloatingIpState
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY
from deuteron.features.ids import NetworkId, PortId
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.qos.tables import QosRule
from deuteron.features.routers.options import LogicalRouterOptions
from deuteron.features.routers.ovn import RouterState
from deuteron.features.routers.tables import ROUTER_KEY

QOS = "QoS"
_OWNER_IDS = {
    PORT_KEY.name: "neutron:port_id",
    FLOATING_IP_KEY.name: "neutron:fip_id",
    ROUTER_KEY.name: "neutron:router_id",
}
_PRIORITY = 2002
_DIRECTIONS = (("egress", "from-lport", "inport", "src"), ("ingress", "to-lport", "outport", "dst"))


@dataclass(frozen=True)
class QosLimits:
    """What OVN can enforce of a policy. Rates are in kbit/s."""

    # By direction: `rate`, and perhaps `burst`.
    rates: dict[str, dict[str, int]] = field(default_factory=dict)
    dscp_mark: int | None = None
    guaranteed: int | None = None

    def as_queue(self) -> tuple[dict[str, str], "QosLimits"]:
        """The options of the queue that a guarantee needs, which limits too, and what remains."""
        if self.guaranteed is None:
            return {}, self
        limit = self.rates.get("egress", {})
        rates = {
            "qos_min_rate": self.guaranteed,
            "qos_max_rate": limit.get("rate"),
            "qos_burst": limit.get("burst"),
        }
        options = {name: str(rate * 1000) for name, rate in rates.items() if rate is not None}
        return options, replace(self, rates={**self.rates, "egress": {}})


class PortLimits(NamedTuple):
    limits: QosLimits
    is_on_physical_network: bool


def limits_of(rules: Sequence[QosRule]) -> QosLimits:
    limits = {
        rule.direction: {"rate": rule.rate, **({"burst": rule.burst} if rule.burst else {})}
        for rule in rules
        # To OVN, as to Neutron's other back ends, a rate of 0 is no limit.
        if rule.type == "bandwidth_limit" and rule.rate
    }
    egress = {rule.type: rule for rule in rules if rule.direction == "egress"}
    marking, minimum = egress.get("dscp_marking"), egress.get("minimum_bandwidth")
    return QosLimits(
        limits, marking.dscp_mark if marking else None, minimum.rate if minimum else None
    )


def port_rows(state: PortState, extra: PortLimits, _settings: RowSettings) -> list[DesiredRow]:
    port = state.port
    # Users can write `device_owner`, so it exempts no port that a host has plugged.
    if (
        port.is_external
        or port.router_id
        or (names.is_network_device(port.device_owner) and not port.host)
    ):
        return []
    queue, limits = extra.limits.as_queue() if extra.is_on_physical_network else ({}, extra.limits)
    anchor = PORT_KEY.anchor(port.id)
    return [
        DesiredRow(anchor, {"options": queue}),
        *_rows(anchor.owner, limits, port.network_id, port.id),
    ]


def router_rows(
    state: RouterState, limits: Mapping[PortId, QosLimits], _settings: RowSettings
) -> Iterator[DesiredRow]:
    for port in state.gateways:
        if port.id in limits:
            yield from _rows(
                ROUTER_KEY.key(state.router.id), limits[port.id], port.network_id, port.id
            )


def floating_ip_rows(
    state: FloatingIpState, limits: QosLimits, settings: RowSettings
) -> Iterator[DesiredRow]:
    floating_ip = state.floating_ip
    if state.gateway_id:
        resident = f"cr-{names.ROUTER_PORT_PREFIX}{state.gateway_id}"
        is_distributed = settings.of(LogicalRouterOptions).enable_distributed_floating_ip
        if is_distributed and not state.is_balancer_member:
            resident = floating_ip.port_id or resident
        key, only = FLOATING_IP_KEY.key(floating_ip.id), (floating_ip.floating_ip_address, resident)
        yield from _rows(key, limits, state.network.id, state.gateway_id, only)


def _row_id(owner: Key, direction: str, match: str) -> RowId:
    return RowId(QOS, owner, f"{direction} {match}")


def _rows(
    owner: Key,
    limits: QosLimits,
    network_id: NetworkId,
    port_id: PortId,
    only: tuple[str, str] | None = None,
) -> Iterator[DesiredRow]:
    """`only`: one address of the port's traffic, and the port on whose chassis to shape it."""
    for name, direction, port, end in _DIRECTIONS:
        limit = limits.rates.get(name, {})
        mark = (
            {"dscp": limits.dscp_mark} if name == "egress" and limits.dscp_mark is not None else {}
        )
        match = f'{port} == "{port_id}"'
        if only:
            match += f' && ip4.{end} == {only[0]} && is_chassis_resident("{only[1]}")'
        columns = {
            "direction": direction,
            "priority": _PRIORITY + bool(only),
            "match": match,
            "bandwidth": limit,
            "action": mark,
            "external_ids": {_OWNER_IDS[owner.kind]: owner.id},
        }
        if limit or mark:
            switch = NETWORK_KEY.anchor(network_id)
            yield DesiredRow(_row_id(owner, direction, match), columns, ((switch, "qos_rules"),))


def _identify(row: Row) -> RowId | None:
    for kind, name in _OWNER_IDS.items():
        if names.is_uuid(id_ := row["external_ids"].get(name, "")):
            return _row_id(Key(kind, id_), row["direction"], row["match"])
    return None


OWNERSHIP = (
    Owned(
        QOS,
        identify=_identify,
        columns=words("direction priority match action bandwidth"),
        maps={"external_ids": external_ids("", *_OWNER_IDS.values())},
    ),
    Owned(nb_tables.SWITCH, containers={"qos_rules": QOS}),
    Owned(nb_tables.SWITCH_PORT, maps={"options": words("qos_max_rate qos_burst qos_min_rate")}),
)
