"""The latest bindings, each with the times of its steps up to Nova's answer."""

from deuteron.core.diagnostics.chain import created_at
from deuteron.core.findings import State, timestamp
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.overview import port_health
from deuteron.features.overview.port_health import SLOW_AFTER, STUCK_AFTER, Health
from deuteron.features.ports import nova_events
from deuteron.features.ports.status import ACTIVE
from deuteron.features.ports.tables import FAILED, Port

_MOST_OF_A_KIND = 40
_WORST_FIRST = (State.BROKEN, State.WARNING, State.SKIPPED, State.OK)


def listed(ctx: Context) -> Json:
    kinds = (
        Port.vif_type == FAILED,
        # Apart, so that a burst of boots does not push out those that are stuck.
        port_health.IS_WAITING & (Port.bound_at <= ctx.tx.now - STUCK_AFTER),
        port_health.IS_WAITING & (Port.bound_at > ctx.tx.now - STUCK_AFTER),
        (Port.status == ACTIVE) & Port.bound_at.is_not(None),
    )
    own = [Port.router_id.is_(None), *port_health.of_the_caller(ctx)]
    found = [port_health.latest_bound(ctx, [each, *own], _MOST_OF_A_KIND) for each in kinds]
    boots = [_boot(ctx, port) for port in {p.id: p for ports in found for p in ports}.values()]
    return {
        "boots": sorted(boots, key=lambda boot: _WORST_FIRST.index(boot["state"])),
        "truncated": any(len(ports) == _MOST_OF_A_KIND for ports in found),
    }


def _boot(ctx: Context, port: Port) -> Json:
    def since_binding(at: float | None) -> float | None:
        return at if at and port.bound_at and at >= port.bound_at else None

    up_at, answered_at = since_binding(port.up_at), since_binding(port.nova_asked_at)
    tells_nova = ctx.settings.nova.on_status_changes and nova_events.is_a_servers(port)
    # A port that moves while it is up, or that was adopted, has no later time of its own.
    is_done = port.status == ACTIVE and bool(answered_at or not (tells_nova and up_at))
    ended_at = (answered_at or up_at or port.bound_at) if is_done else ctx.tx.now
    seconds = max(0.0, ended_at - port.bound_at) if ended_at and port.bound_at else None
    return {
        **port_health.summary(ctx, port, _health(port, is_done, seconds or 0.0)),
        "created_at": timestamp(created_at(port)),
        "bound_at": timestamp(port.bound_at),
        "up_at": timestamp(up_at),
        "nova_answered_at": timestamp(answered_at),
        "is_done": is_done,
        "seconds": seconds,
    }


def _health(port: Port, is_done: bool, seconds: float) -> Health:
    if port.vif_type == FAILED:
        return Health(State.BROKEN, "binding failed")
    if port.status == ACTIVE and port.nova_objection:
        return Health(State.BROKEN, "Nova did not take it")
    if is_done:
        return Health(State.OK, "done") if seconds < SLOW_AFTER else Health(State.WARNING, "slow")
    if seconds < SLOW_AFTER:
        return Health(State.SKIPPED, "booting")
    return (
        Health(State.WARNING, "waiting") if seconds < STUCK_AFTER else Health(State.BROKEN, "stuck")
    )
