"""Checks of the control plane: our own servers, their backlog, and ovn-northd."""

from datetime import UTC, datetime
from ipaddress import ip_address

from msgspec.structs import replace

from deuteron.core import backlog_stats
from deuteron.core.cluster import leader, presence
from deuteron.core.cluster.roles import Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import pending
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.findings import Finding, State, broken, ok, warning
from deuteron.core.ovn import liveness
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.context import Context
from deuteron.core.text import listed

# Whatever has waited for longer is no mere burst of work.
_STUCK_AFTER = 10.0
_NORTHD_LOCK = "ovn_northd"


def config(settings: ServerSettings) -> Finding:
    others = (each for each in settings.warnings if each not in settings.missing_plugins)
    doubts = [*others, *settings.notices]
    if settings.token_filter is None and not _is_loopback(settings.api.bind_host):
        doubts.append(f"Anybody who reaches {settings.api.bind_host} is served without a token")
    if not doubts:
        return Finding("config", State.OK, "every option is understood")
    return Finding("config", State.WARNING, "; ".join(doubts), cause="config_notices")


def plugins(settings: ServerSettings) -> Finding:
    if not settings.missing_plugins:
        return Finding("plug-ins", State.OK, "each is supported")
    advice = "Correct the names. Clients get 404 for the resources of a plug-in that is lacking."
    found = warning("plugin_missing", "; ".join(settings.missing_plugins), advice)
    return replace(found, name="plug-ins")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def northd(context: DiagnosticContext) -> Finding:
    advice = "Start ovn-northd, or read its log. Until then no change reaches the hosts."
    if await context.south.is_lock_held(_NORTHD_LOCK) is False:
        return broken("northd_stopped", "no ovn-northd is active", advice)
    for row in await context.north.select(
        nb_tables.GLOBAL, [], ("nb_cfg", "sb_cfg", "external_ids")
    ):
        waited = liveness.seconds_since_ping(row, datetime.now(UTC))
        if (behind := row["nb_cfg"] - row["sb_cfg"]) > (0 if waited > _STUCK_AFTER else 1):
            return broken("northd_behind", f"it has not passed {behind} ping(s) on to SB", advice)
    return ok("active, and up to date")


def workers(ctx: Context) -> Finding:
    living = presence.living_nodes(ctx.tx)
    if not living:
        return broken("no_worker", "no worker is running", "Start `deuteron serve`.")
    offered = {role for node in living for role in node.roles}
    if missing := [role for role in (Role.API, Role.MAINTENANCE) if role not in offered]:
        advice = "Start a server with that role, and see that it reaches both of OVN's databases."
        return broken("role_missing", f"no worker has the role {listed(missing)}", advice)
    hosts = listed(sorted({node.host for node in living}))
    return ok(f"{presence.count_processes(living)} worker(s) on {hosts}")


async def leadership(context: DiagnosticContext) -> Finding:
    if await context.north.is_lock_held(leader.LOCK):
        return ok(f"the lock {leader.LOCK} is held")
    advice = f"Start a server with the role {Role.PERIODIC}."
    return broken("no_leader", "nobody runs the periodic tasks", advice)


def keys(ctx: Context) -> Finding:
    if frozen := pending.frozen_keys(ctx.tx):
        return broken(
            "frozen",
            f"NB is ahead of SQL for {listed(map(str, frozen), 3)}",
            "SQL may come from a backup. See `deuteron sync --mode log`; if SQL is right, repair.",
        )
    if stuck := pending.pending_keys(ctx.tx, _STUCK_AFTER):
        age = backlog_stats.read(ctx.tx).pending.age
        text = f"{listed(map(str, stuck), 3)}: not written to NB for up to {age:.0f} s"
        return broken("stuck", text, "If NB is there, `deuteron sync --mode log` says why.")
    return ok("none is stuck or frozen")


def outbox(ctx: Context) -> Finding:
    backlogs = sorted(backlog_stats.read(ctx.tx).outbox.items())
    if late := [
        f"{b.size} for {recipient} ({b.age:.0f} s)"
        for recipient, b in backlogs
        if b.age > _STUCK_AFTER
    ]:
        advice = "See that those services run and take our credentials."
        return broken("outbox_stuck", f"messages wait: {listed(late)}", advice)
    return ok("no message is late")
