"""A router's ports on external networks. The router's row is their lock."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.errors import BadRequest, bad_request
from deuteron.core.json import Json
from deuteron.core.net.addresses import overlap
from deuteron.core.resources import lifecycle, records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import NetworkId, PortId, RouterId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import addressing, related
from deuteron.features.ports import service as port_service
from deuteron.features.ports.requests import FixedIp, PortRequest
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers import checks, placement, router_ports
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.options import RouterOptions
from deuteron.features.routers.requests import GatewayInfo
from deuteron.features.routers.tables import GATEWAYS, ROUTER, Router
from deuteron.features.subnets.tables import Subnet

MOST_GATEWAYS = 32

_ON_NETWORK = sa.select(Port.id).where(
    Port.network_id == sa.bindparam("network"),
    Port.device_owner == names.ROUTER_GATEWAY_OWNER,
    Port.router_id.is_not(None),
)

_Wanted = tuple[Port | None, GatewayInfo]


def set_first(ctx: Context, router: Router, info: GatewayInfo | None) -> None:
    """What `external_gateway_info` does. Any further gateways stay."""
    present = router_ports.gateways(ctx, router)
    wanted: list[_Wanted] = [(port, {}) for port in present[1:]]
    if info:
        kept = next((port for port in present[:1] if port.network_id == info["network_id"]), None)
        wanted.insert(0, (kept, info))
    _become(ctx, router, wanted, info or {})


def add(ctx: Context, router: Router, body: Json) -> None:
    present, infos = router_ports.gateways(ctx, router), _infos(body)
    wanted: list[_Wanted] = [
        *((port, GatewayInfo()) for port in present),
        *((None, info) for info in infos),
    ]
    _become(ctx, router, wanted, infos[0] if infos and not present else None)


def update(ctx: Context, router: Router, body: Json) -> None:
    spare, infos = router_ports.gateways(ctx, router), _infos(body)
    wanted = [(_take_match(ctx, spare, info), info) for info in infos]
    _become(ctx, router, wanted, infos[0] if infos else {})


def remove(ctx: Context, router: Router, body: Json) -> None:
    spare = router_ports.gateways(ctx, router)
    for info in _infos(body):
        if _take_match(ctx, spare, info) is None:
            raise _no_match(f"the router has no such gateway on network {info['network_id']}")
    _become(ctx, router, [(port, {}) for port in spare], None)


def follow_subnet(ctx: Context, subnet: Subnet) -> None:
    """A gateway without an address of the new subnet's IP version gets one from it."""
    for port_id in ctx.tx.values(_ON_NETWORK, network=subnet.network_id):
        port = records.lock(ctx, PORT, port_id)
        held = related.subnets_of(ctx, port)
        if not addressing.serves(subnet, port) or subnet.ip_version in (s.ip_version for s in held):
            continue
        # A port's addresses are all on one segment, and a router has no prefix twice.
        is_near = all(s.segment_id in (None, subnet.segment_id) for s in held)
        others = checks.beside_gateway(
            ctx, records.get(ctx, ROUTER, RouterId(port.device_id)), port.network_id
        )
        if (is_near or not subnet.segment_id) and not any(
            overlap(s.cidr, subnet.cidr) for s in others
        ):
            kept = [FixedIp(ip_address=row.ip_address) for row in related.addresses_of(ctx, port)]
            port_service.readdress(ctx, port, [*kept, {"subnet_id": subnet.id}])


def _infos(body: Json) -> list[GatewayInfo]:
    return [info for info in body["router"].get("external_gateways") or () if info]


def _take_match(ctx: Context, spare: list[Port], info: GatewayInfo) -> Port | None:
    named = {entry.get("ip_address") for entry in info.get("external_fixed_ips", ())} - {None}
    found = [
        port
        for port in spare
        if port.network_id == info["network_id"]
        and (not named or named & {row.ip_address for row in related.addresses_of(ctx, port)})
    ]
    if found[1:] and not named:
        raise _no_match(f"several are on network {info['network_id']}, so give external_fixed_ips")
    return spare.pop(spare.index(found[0])) if found else None


def _no_match(reason: str) -> BadRequest:
    return BadRequest("UnableToMatchGateways", f"Unable to match a requested gateway: {reason}.")


def _become(
    ctx: Context, router: Router, wanted: Sequence[_Wanted], first: GatewayInfo | None
) -> None:
    """`first` decides on SNAT and the QoS policy. None leaves those as they are."""
    if len(wanted) > MOST_GATEWAYS:
        raise bad_request("router", f"A router has at most {MOST_GATEWAYS} gateways")
    for _, info in wanted:
        if info:
            _check(ctx, router, info)
    before, kept = router_ports.gateways(ctx, router), {port.id for port, _ in wanted if port}
    networks = {port.network_id if port else info["network_id"] for port, info in wanted}
    for port in before:
        if port.id not in kept:
            _remove(ctx, router, port, networks)
    ids = [_provide(ctx, router, port, info) for port, info in wanted]
    checks.check_routes(ctx, router, router.routes)
    # The policy goes with the last gateway, so removing that is removing the policy.
    asked = (first or GatewayInfo()) if ids else GatewayInfo(qos_policy_id=None)
    changed = replace(
        router,
        gw_port_id=ids[0] if ids else None,
        qos_policy_id=asked.get("qos_policy_id", router.qos_policy_id),
    )
    if first is not None:
        by_default = ctx.options(RouterOptions).enable_snat_by_default
        changed = replace(changed, enable_snat=first.get("enable_snat", by_default))
    also = [GATEWAYS] if ids != [port.id for port in before] else []
    changed = lifecycle.prepare(ctx, ROUTER, RowChange(router, changed, asked, also))
    changed = records.change(ctx, ROUTER, router, changed, also=also)
    if also:
        placement.place(ctx, changed)
    lifecycle.after_write(ctx, ROUTER, RowChange(router, changed, asked, also))


def _remove(ctx: Context, router: Router, port: Port, networks_left: set[NetworkId]) -> None:
    for hooks in ctx.registered(RouterHooks):
        if hooks.check_gateway_removal:
            hooks.check_gateway_removal(ctx, router, networks_left)
    port_service.remove(ctx, records.lock(ctx.elevated(), PORT, port.id))


def _check(ctx: Context, router: Router, info: GatewayInfo) -> None:
    network = references.lock(ctx, NETWORK, info["network_id"], router.project_id)
    if not network.external:
        raise bad_request("router", f"Network {network.id} is not an external network")
    asked = (entry.get("ip_address") for entry in info.get("external_fixed_ips", ()))
    checks.check_not_next_hops(ctx, network.id, asked)


def _provide(ctx: Context, router: Router, port: Port | None, info: GatewayInfo) -> PortId:
    fixed_ips, ctx = info.get("external_fixed_ips") or None, ctx.elevated()
    if port is None:
        network_id = info["network_id"]
        present = checks.beside_gateway(ctx, router, network_id)
        checks.check_overlap(present, ctx.tx.select(Subnet.network_id, [network_id]))
        request = PortRequest(
            # It belongs to no project, so that the router's owner cannot edit it.
            project_id="",
            network_id=network_id,
            router_id=router.id,
            device_id=router.id,
            device_owner=names.ROUTER_GATEWAY_OWNER,
            fixed_ips=fixed_ips,
        )
        port = port_service.create(ctx, request, free=True)
    elif fixed_ips:
        before = {row.subnet_id for row in related.addresses_of(ctx, port)}
        port_service.readdress(ctx, records.lock(ctx, PORT, port.id), fixed_ips)
        added = [s for s in related.subnets_of(ctx, port) if s.id not in before]
        checks.check_overlap(checks.beside_gateway(ctx, router, port.network_id), added)
    return port.id
