"""A router's ports on external networks. The router's row is their lock."""

from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model import names
from deuteron.model.errors import BadRequest, Conflict, bad_request
from deuteron.resources.kinds import NETWORK, PORT, ROUTER
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import addressing
from deuteron.resources.ports import rules as port_rules
from deuteron.resources.qos import usage as qos
from deuteron.resources.routers import attached, checks, placement
from deuteron.store import tables as t
from deuteron.store.transaction import Record

MOST_GATEWAYS = 32

_ON_NETWORK = sa.select(t.ports.c.id).where(
    t.ports.c.network_id == sa.bindparam("network"),
    t.ports.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    t.ports.c.router_id.is_not(None),
)

# A gateway that is there, or None for a new one, and what the request says of it.
_Wanted = tuple[Record | None, Json]


def set_first(ctx: Context, router: Record, info: Json | None) -> Record:
    """What `external_gateway_info` does. Any further gateways stay."""
    present = attached.gateways(ctx, router)
    wanted: list[_Wanted] = [(port, {}) for port in present[1:]]
    if info:
        kept = next((port for port in present[:1] if port.network_id == info["network_id"]), None)
        wanted.insert(0, (kept, info))
    return _become(ctx, router, wanted, info or {})


def add(ctx: Context, router: Record, body: Json) -> None:
    present, infos = attached.gateways(ctx, router), _infos(body)
    wanted = [*((port, {}) for port in present), *((None, info) for info in infos)]
    _become(ctx, router, wanted, infos[0] if infos and not present else None)


def update(ctx: Context, router: Record, body: Json) -> None:
    spare, infos = attached.gateways(ctx, router), _infos(body)
    wanted = [(_take_match(ctx, spare, info), info) for info in infos]
    _become(ctx, router, wanted, infos[0] if infos else {})


def remove(ctx: Context, router: Record, body: Json) -> None:
    spare = attached.gateways(ctx, router)
    for info in _infos(body):
        if _take_match(ctx, spare, info) is None:
            raise _no_match(f"the router has no such gateway on network {info['network_id']}")
    _become(ctx, router, [(port, {}) for port in spare], None)


def follow_subnet(ctx: Context, subnet: Record) -> None:
    """A gateway without an address of the new subnet's IP version gets one from it."""
    for port_id in ctx.tx.values(_ON_NETWORK, network=subnet.network_id):
        port = records.lock(ctx, PORT, port_id)
        held = attached.subnets(ctx, [port])
        if not addressing.serves(subnet, port) or subnet.ip_version in (s.ip_version for s in held):
            continue
        # A port's addresses are all on one segment, and a router has no prefix twice.
        is_near = all(s.segment_id in (None, subnet.segment_id) for s in held)
        others = checks.beside_gateway(
            ctx, records.get(ctx, ROUTER, port.router_id), port.network_id
        )
        if (is_near or not subnet.segment_id) and not any(
            attached.overlap(s, subnet) for s in others
        ):
            kept = [{"ip_address": row.ip_address} for row in attached.addresses(ctx, [port])]
            port_rules.readdress(ctx, port, [*kept, {"subnet_id": subnet.id}])


def _infos(body: Json) -> list[Json]:
    return [info for info in body["router"].get("external_gateways") or () if info]


def _take_match(ctx: Context, spare: list[Record], info: Json) -> Record | None:
    named = {entry.get("ip_address") for entry in info.get("external_fixed_ips", ())} - {None}
    found = [
        port
        for port in spare
        if port.network_id == info["network_id"]
        and (not named or named & {row.ip_address for row in attached.addresses(ctx, [port])})
    ]
    if found[1:] and not named:
        raise _no_match(f"several are on network {info['network_id']}, so give external_fixed_ips")
    return spare.pop(spare.index(found[0])) if found else None


def _no_match(reason: str) -> BadRequest:
    return BadRequest("UnableToMatchGateways", f"Unable to match a requested gateway: {reason}.")


def _become(ctx: Context, router: Record, wanted: Sequence[_Wanted], first: Json | None) -> Record:
    """`first` decides on SNAT; None leaves that as it is."""
    if len(wanted) > MOST_GATEWAYS:
        raise bad_request("router", f"A router has at most {MOST_GATEWAYS} gateways")
    for _, info in wanted:
        if info:
            _check(ctx, router, info)
    before, kept = attached.gateways(ctx, router), {port.id for port, _ in wanted if port}
    networks = {port.network_id if port else info["network_id"] for port, info in wanted}
    for port in before:
        if port.id not in kept:
            _require_no_floating_ip_left_out(ctx, router, networks)
            port_rules.remove(ctx, records.lock(ctx.elevated(), PORT, port.id))
    ids = [_provide(ctx, router, port, info) for port, info in wanted]
    attached.check_routes(ctx, router, router.routes)
    values: Json = {"gw_port_id": ids[0] if ids else None}
    if first is not None:
        values["enable_snat"] = first.get(
            "enable_snat", ctx.settings.routing.enable_snat_by_default
        )
    if (first or {}).get("qos_policy_id") and not ctx.has(Feature.QOS):
        raise bad_request("router", "qos_policy_id needs the qos service plug-in")
    # The policy goes with the last gateway, so removing that is removing the policy.
    asked = (first or {}) if ids else {"qos_policy_id": None}
    values["qos_policy_id"] = qos.choose_for_address(ctx, router, asked)
    has_changed = ids != [port.id for port in before]
    router = records.change(ctx, ROUTER, router, values, also=["gateways"] if has_changed else [])
    if has_changed:
        placement.place(ctx, router)
    return router


def _check(ctx: Context, router: Record, info: Json) -> None:
    network = references.lock(ctx, NETWORK, info["network_id"], router.project_id)
    if not network.external:
        raise bad_request("router", f"Network {network.id} is not an external network")
    asked = (entry.get("ip_address") for entry in info.get("external_fixed_ips", ()))
    checks.check_not_next_hops(ctx, network.id, asked)


def _require_no_floating_ip_left_out(ctx: Context, router: Record, networks: set[str]) -> None:
    for floating_ip in ctx.tx.select(t.floatingips.c.router_id, [router.id]):
        if floating_ip.floating_network_id not in networks:
            raise Conflict(
                "RouterExternalGatewayInUseByFloatingIp",
                f"Gateway cannot be updated for router {router.id}, since a gateway to external "
                f"network {floating_ip.floating_network_id} is required by one or more "
                "floating IPs.",
            )


def _provide(ctx: Context, router: Record, port: Record | None, info: Json) -> str:
    fixed_ips, ctx = info.get("external_fixed_ips") or None, ctx.elevated()
    if port is None:
        network_id = info["network_id"]
        present = checks.beside_gateway(ctx, router, network_id)
        attached.check_overlap(present, ctx.tx.select(t.subnets.c.network_id, [network_id]))
        device = {"device_id": router.id, "device_owner": names.ROUTER_GATEWAY_OWNER}
        # It belongs to no project, so that the router's owner cannot edit it.
        values = {"project_id": "", "router_id": router.id, "network_id": network_id}
        port = port_rules.create(ctx, {**values, **device, "fixed_ips": fixed_ips}, free=True)
    elif fixed_ips:
        before = {row.subnet_id for row in attached.addresses(ctx, [port])}
        port_rules.readdress(ctx, records.lock(ctx, PORT, port.id), fixed_ips)
        added = [s for s in attached.subnets(ctx, [port]) if s.id not in before]
        attached.check_overlap(checks.beside_gateway(ctx, router, port.network_id), added)
    return str(port.id)
