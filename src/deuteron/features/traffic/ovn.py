"""Router policies that allow what is allowed anyway, so that the switch counts their packets.

A router applies its policies once to each packet, after DNAT and before SNAT, and only the one with
the highest priority. Each of ours names an inner and a remote prefix, and the longer they are the
higher it is. So they split a gateway's traffic into parts that do not overlap.
"""

from collections.abc import Collection
from ipaddress import ip_network

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import Key, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.floating_ips.ovn import FloatingIpState
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY
from deuteron.features.routers.ovn import RouterState
from deuteron.features.routers.tables import ROUTER_KEY
from deuteron.features.traffic.options import CountingOptions

ANYWHERE = ("0.0.0.0/0", "::/0")

_POLICY = "Logical_Router_Policy"
# The row's key, and its part of that.
_COUNTS = "deuteron:counts"
# True of every routed packet. The agent recognises the flows by it.
_MARK = "flags.loopback == 1"


def of_router(
    state: RouterState, inner: Collection[str], remote: Collection[str], settings: RowSettings
) -> list[DesiredRow]:
    router_id, gateway_ids = state.router.id, [each.id for each in state.gateways]
    return _policies(ROUTER_KEY.key(router_id), router_id, gateway_ids, inner, remote, settings)


def of_floating_ip(
    state: FloatingIpState, remote: Collection[str], settings: RowSettings
) -> list[DesiredRow]:
    row = state.floating_ip
    if not (row.port_id and row.router_id and state.gateway_id):
        return []
    owner, inner = FLOATING_IP_KEY.key(row.id), [f"{row.fixed_ip_address}/32"]
    return _policies(owner, row.router_id, [state.gateway_id], inner, remote, settings)


def _policies(
    owner: Key,
    router_id: str,
    gateway_ids: Collection[str],
    inner: Collection[str],
    remote: Collection[str],
    settings: RowSettings,
) -> list[DesiredRow]:
    if not (gateway_ids and settings.of(CountingOptions).count_traffic):
        return []
    gateways = ", ".join(f'"{names.ROUTER_PORT_PREFIX}{id_}"' for id_ in gateway_ids)
    rows = []
    for near, far in ((ip_network(a), ip_network(b)) for a in inner for b in remote):
        ways = ("inport", "dst", "src"), ("outport", "src", "dst")
        for port, near_end, far_end in ways if near.version == far.version else ():
            ip, part = f"ip{near.version}", f"count {port} {near} {far}"
            terms = [f"{port} == {{{gateways}}}", _MARK, ip]
            ends = (near_end, near), (far_end, far)
            terms += [f"{ip}.{end} == {prefix}" for end, prefix in ends if prefix.prefixlen]
            columns = {
                "priority": 1 + near.prefixlen + far.prefixlen,
                "match": " && ".join(terms),
                "action": "allow",
                "external_ids": {_COUNTS: f"{owner} {part}"},
            }
            holder = ROUTER_KEY.anchor(router_id), "policies"
            rows.append(DesiredRow(RowId(_POLICY, owner, part), columns, (holder,)))
    return rows


def _identify(row: Row) -> RowId | None:
    name, _, part = row["external_ids"].get(_COUNTS, "").partition(" ")
    owner = Key.parse(name)
    is_ours = owner.kind in (ROUTER_KEY.name, FLOATING_IP_KEY.name) and names.is_uuid(owner.id)
    return RowId(_POLICY, owner, part) if is_ours and part else None


OWNERSHIP = (
    Owned(
        _POLICY,
        identify=_identify,
        columns=words("priority match action"),
        maps={"external_ids": external_ids("", _COUNTS)},
    ),
    Owned(nb_tables.ROUTER, containers={"policies": _POLICY}),
)
