"""What firewall groups do when one of their ports changes."""

from deuteron.core import names
from deuteron.core.errors import Conflict
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.firewalls import members
from deuteron.features.firewalls.options import FIREWALL_PLUGIN
from deuteron.features.firewalls.tables import FIREWALL_KEY, FirewallPort
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.extension_points import ServiceProvider


def _follow(ctx: Context, port: Port) -> None:
    if member := ctx.tx.find(FirewallPort.port_id, port.id):
        ctx.tx.marked.add(FIREWALL_KEY.key(member.group_id))
        members.mark_second_tier(ctx, [port])


def _check_port(ctx: Context, change: RowChange[Port]) -> Port:
    """Else a project could take its port out of an admin's group, or turn the directions round."""
    port = change.after
    is_altered = change.before and change.alters(
        Port.is_external, Port.router_id, Port.device_owner
    )
    if is_altered and ctx.tx.find(FirewallPort.port_id, port.id):
        members.require_filterable(port)
        if change.alters(Port.router_id) or port.device_owner == names.FLOATING_IP_OWNER:
            raise Conflict(
                "FirewallGroupPortInUse", f"Port {port.id} must first leave its firewall group."
            )
    return port


HOOKS = (
    Lifecycle(PORT, prepare=_check_port, before_delete=_follow),
    PortHooks(around_regrouping=_follow),
    ServiceProvider("FIREWALL_V2", "fwaas_db", FIREWALL_PLUGIN),
)
