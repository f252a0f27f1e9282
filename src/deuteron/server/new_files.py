"""Makes a starting server's files, and its release's projections, those that all workers use."""

from deuteron.core.cluster import presence
from deuteron.core.cluster.roles import Role
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources import derived
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import AfterNewFiles


def at_start(ctx: Context) -> None:
    """Where an older release writes NB, that waits for `take_over`."""
    has_writers = any(Role.MAINTENANCE in node.roles for node in presence.living_nodes(ctx.tx))
    if not (has_writers and _is_newer(ctx)):
        _publish(ctx)


def take_over(ctx: Context) -> None:
    if _is_newer(ctx):
        _publish(ctx)


def _is_newer(ctx: Context) -> bool:
    return 0 < shared_settings.stored_version(ctx.tx) < PROJECTION_VERSION


def _publish(ctx: Context) -> None:
    settings, former, is_newer = ctx.settings, shared_settings.stored(ctx.tx), _is_newer(ctx)
    if shared_settings.publish(ctx.tx, settings.rows, settings.saved_at):
        for hook in ctx.registered(AfterNewFiles):
            hook.run(ctx, former or settings.rows)
        # It reads every network, so a plain restart leaves it to the periodic tasks.
        if is_newer or former is None or former.values != settings.rows.values:
            derived.repair(ctx)
