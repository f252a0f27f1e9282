from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from deuteron.model import names
from deuteron.ovn.loaders.policies import load_shapings
from deuteron.ovn.loaders.states import state
from deuteron.ovn.loaders.switching import HELD, load_addresses, load_priorities
from deuteron.ovn.rows.floating import FloatingIp, Forwarding
from deuteron.ovn.rows.routers import Router, RouterPort
from deuteron.store import port_segment
from deuteron.store import tables as t
from deuteron.store.transaction import Tx, among

_UUID_LENGTH = 36

_floating = t.floatingips.c
_ROUTER_PORTS = (
    sa.select(
        t.ports,
        HELD,
        t.networks.c.mtu,
        port_segment.physical_network(t.ports).label("physical_network"),
        sa.func.coalesce(t.routers.c.qos_policy_id, t.networks.c.qos_policy_id).label("policy_id"),
    )
    .join_from(t.ports, t.networks, t.networks.c.id == t.ports.c.network_id)
    .join(t.routers, t.routers.c.id == t.ports.c.router_id)
    .where(among(t.ports.c.router_id))
)
_gateway = t.ports.alias("gateway")
_WAY_OUT = (
    sa.select(_gateway.c.id)
    .join(t.routers, t.routers.c.id == _gateway.c.router_id)
    .where(
        _gateway.c.router_id == _floating.router_id,
        _gateway.c.network_id == _floating.floating_network_id,
        _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    )
    .order_by(_gateway.c.id != t.routers.c.gw_port_id, _gateway.c.id)
    .limit(1)
)
_CARRIED_WAY_OUT = _WAY_OUT.where(
    port_segment.physical_network(_gateway).is_not(None),
    sa.exists().where(t.router_chassis.c.router_id == _gateway.c.router_id),
    # Without an address it has no row to refer to.
    sa.exists().where(t.port_addresses.c.port_id == _gateway.c.id).correlate(_gateway),
)
_ASSOCIATED = (
    sa.select(
        t.floatingips,
        t.ports.c.mac_address,
        t.port_addresses.c.subnet_id,
        _WAY_OUT.label("way_out_id"),
        _CARRIED_WAY_OUT.label("gateway_port_id"),
        sa.func.coalesce(_floating.qos_policy_id, t.networks.c.qos_policy_id).label("policy_id"),
    )
    .select_from(t.floatingips)
    .join(t.ports, t.ports.c.id == _floating.floating_port_id)
    .join(t.networks, t.networks.c.id == _floating.floating_network_id)
    .outerjoin(
        t.port_addresses,
        sa.and_(
            t.port_addresses.c.port_id == _floating.port_id,
            t.port_addresses.c.ip_address == _floating.fixed_ip_address,
        ),
    )
    .where(among(_floating.id), _floating.router_id.is_not(None))
)
_FORWARDINGS = (
    sa.select(t.port_forwardings, *_floating["router_id", "floating_ip_address", "revision_number"])
    .join_from(t.port_forwardings, t.floatingips)
    .where(among(_floating.id))
)


def load_routers(tx: Tx, ids: Collection[str]) -> dict[str, Router]:
    # Asked to sort them, MariaDB would walk all ports.
    records = sorted(tx.all_in(_ROUTER_PORTS, ids), key=lambda port: port.id)
    addresses = load_addresses(tx, records)
    ports, priorities = defaultdict(list), load_priorities(tx, ids)
    shapings = load_shapings(tx, (port.policy_id for port in records))
    for port in records:
        extra = {"addresses": addresses[port.id], "shaping": shapings.get(port.policy_id)}
        ports[port.router_id].append(state(RouterPort, port, **extra))
    return {
        row.id: state(Router, row, ports=ports[row.id], priorities=priorities[row.id])
        for row in tx.select(t.routers.c.id, ids)
    }


def load_floating_ips(tx: Tx, ids: Collection[str]) -> dict[str, FloatingIp]:
    rows = tx.all_in(_ASSOCIATED, ids)
    shapings = load_shapings(tx, (row.policy_id for row in rows))
    return {
        row.id: state(
            FloatingIp, row, is_balancer_member=False, shaping=shapings.get(row.policy_id)
        )
        for row in rows
    }


def load_forwardings(tx: Tx, ids: Collection[str]) -> dict[str, Forwarding]:
    rows, wanted = tx.all_in(_FORWARDINGS, {id_[:_UUID_LENGTH] for id_ in ids}), set(ids)
    ports = tx.grouped(t.ports.c.router_id, {row.router_id for row in rows})
    found: dict[str, Forwarding] = {}
    for row in rows:
        inside = {
            p.network_id
            for p in ports[row.router_id]
            if p.device_owner != names.ROUTER_GATEWAY_OWNER
        }
        span = row.external_low, row.external_high
        revision = row.revision_number if span[0] == span[1] else None
        for offset, id_ in enumerate(names.forwarding_ids(row.floatingip_id, row.protocol, *span)):
            if id_ in wanted:
                new = state(
                    Forwarding,
                    row,
                    id=id_,
                    revision_number=revision,
                    network_ids=sorted(inside),
                    targets={},
                )
                target = (
                    f"{row.internal_ip_address}:{min(row.internal_low + offset, row.internal_high)}"
                )
                found.setdefault(id_, new).targets[
                    f"{row.floating_ip_address}:{span[0] + offset}"
                ] = target
    return found
