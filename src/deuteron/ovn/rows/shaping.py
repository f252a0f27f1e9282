"""A QoS policy is up to two rows on a switch, for each port, floating IP or gateway that has it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.row import QOS, DesiredRow, RowId, anchor

OWNER_IDS = {
    KeyKind.PORT: "neutron:port_id",
    KeyKind.FLOATING_IP: "neutron:fip_id",
    KeyKind.ROUTER: "neutron:router_id",
}

_PRIORITY = 2002
_DIRECTIONS = (("egress", "from-lport", "inport", "src"), ("ingress", "to-lport", "outport", "dst"))


@dataclass(frozen=True)
class Shaping:
    """What OVN can enforce of a policy. Rates are in kbit/s."""

    # By direction: `rate`, and perhaps `burst`.
    limits: dict[str, dict[str, int]] = field(default_factory=dict)
    dscp_mark: int | None = None
    guaranteed: int | None = None

    def as_queue(self) -> tuple[dict[str, str], "Shaping"]:
        """A guarantee needs a queue on the wire, which then limits too. Also returns the rest."""
        if self.guaranteed is None:
            return {}, self
        limit = self.limits.get("egress", {})
        rates = {
            "qos_min_rate": self.guaranteed,
            "qos_max_rate": limit.get("rate"),
            "qos_burst": limit.get("burst"),
        }
        options = {name: str(rate * 1000) for name, rate in rates.items() if rate is not None}
        return options, replace(self, limits={**self.limits, "egress": {}})


def row_id(owner: Key, direction: str, match: str) -> RowId:
    return RowId(QOS, owner, f"{direction} {match}")


def shaping_rows(
    owner: Key, shaping: Shaping, network_id: str, port_id: str, only: tuple[str, str] | None = None
) -> Iterator[DesiredRow]:
    """`only`: one address of the port's traffic, and the port on whose chassis to shape it."""
    for name, direction, port, end in _DIRECTIONS:
        limit = shaping.limits.get(name, {})
        mark = (
            {"dscp": shaping.dscp_mark}
            if name == "egress" and shaping.dscp_mark is not None
            else {}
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
            "external_ids": {OWNER_IDS[owner.kind]: owner.id},
        }
        if limit or mark:
            switch = anchor(KeyKind.NETWORK, network_id)
            yield DesiredRow(row_id(owner, direction, match), columns, ((switch, "qos_rules"),))
