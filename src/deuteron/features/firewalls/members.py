"""Which ports are in a group: routers' interfaces, and servers' ports where OVN has ACL tiers."""

from collections.abc import Collection, Sequence

from deuteron.core import names
from deuteron.core.errors import BadRequest, Conflict
from deuteron.core.keys import CLOUD
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.features.firewalls import second_tier
from deuteron.features.firewalls.tables import (
    FIREWALLED_MEMBERS,
    FirewallGroup,
    FirewallPort,
    SecondTier,
)
from deuteron.features.ids import PortId
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.tables import PORT, PORT_KEY, Port
from deuteron.features.routers.tables import is_interface
from deuteron.features.security_groups.tables import SECURITY_GROUP, PortSecurityGroup

_SUBPORT_OWNER = "trunk:subport"
_IN_USE = SecondTier(name="in use")


def replace_all(ctx: Context, group: FirewallGroup, ids: Sequence[PortId]) -> bool:
    """Returns whether that was a change."""
    present = {row.port_id for row in ctx.tx.select(FirewallPort.group_id, [group.id])}
    added, removed = [id_ for id_ in ids if id_ not in present], present.difference(ids)
    ports = records.lock_at_once(ctx.elevated(), PORT, [*added, *removed])
    usable = {port.id for port in references.find(ctx, PORT, added, group.project_id)}
    for id_ in added:
        if id_ not in usable:
            raise PORT.not_found(id_)
        _check(ctx, ports[id_])
    if taken := [row.port_id for row in ctx.tx.select(FirewallPort.port_id, added)]:
        raise Conflict(
            "FirewallGroupPortInUse",
            f"Port(s) {taken} provided already associated with other firewall group(s).",
        )
    if any(not ports[id_].router_id for id_ in added) and not ctx.tx.rows(SecondTier):
        ctx.tx.insert(_IN_USE)
        ctx.tx.marked.add(CLOUD)
    ctx.tx.delete(FirewallPort.port_id, removed)
    ctx.tx.insert(*(FirewallPort(port_id=id_, group_id=group.id) for id_ in added))
    ctx.tx.marked.update(map(PORT_KEY.key, ports))
    mark_second_tier(ctx, [port for port in ports.values() if not port.router_id])
    return bool(ports)


def mark_second_tier(ctx: Context, ports: Collection[Port]) -> None:
    """These servers' ports have joined or left a firewall group, or a security group."""
    ids = {
        row.security_group_id
        for row in ctx.tx.select(PortSecurityGroup.port_id, (port.id for port in ports))
    }
    for group in records.lock_at_once(ctx.elevated(), SECURITY_GROUP, ids).values():
        records.touch(ctx, SECURITY_GROUP, group, FIREWALLED_MEMBERS)
    ctx.tx.marked.update(NETWORK_KEY.key(port.network_id) for port in ports)


def require_filterable(port: Port) -> None:
    if port.is_external:
        raise _not_supported(port, "its packets do not pass through OVN")


def _check(ctx: Context, port: Port) -> None:
    if is_interface(port):
        return
    if not port.device_owner.startswith((names.COMPUTE_OWNER_PREFIX, _SUBPORT_OWNER)):
        raise Conflict("FirewallGroupPortInvalid", f"Port {port.id} of firewall group is invalid.")
    require_filterable(port)
    try:
        second_tier.TIERS.require(ctx.nb_schema)
    except BadRequest:
        raise _not_supported(
            port, "this cloud's OVN is too old for firewalls on servers' ports"
        ) from None


def _not_supported(port: Port, reason: str) -> Conflict:
    return Conflict(
        "FirewallGroupPortNotSupported", f"Port {port.id} cannot be in a firewall group: {reason}."
    )
