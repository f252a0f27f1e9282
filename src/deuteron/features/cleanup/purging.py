"""What a purge does beyond a plain `DELETE`. A kind that is not named here needs nothing more."""

from dataclasses import replace

from deuteron.core import names
from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.purge import Purging
from deuteron.features.firewalls import groups as firewall_groups
from deuteron.features.firewalls.tables import FIREWALL_GROUP, FirewallGroup
from deuteron.features.networks.tables import SEGMENT
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.rbac.tables import GRANT
from deuteron.features.routers import interfaces, router_ports
from deuteron.features.routers.tables import ROUTER, Router
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP,
    SECURITY_GROUP_RULE,
    SecurityGroupRule,
)
from deuteron.features.subnets.tables import SUBNET
from deuteron.features.trunks.tables import TRUNK, Trunk


def _holder_of(port: Port) -> str | None:
    return port.network_id if port.device_owner in names.SELF_DELETING_OWNERS else port.router_id


def _detach_router(ctx: Context, router: Router) -> None:
    records.change(ctx, ROUTER, router, replace(router, routes=[]))
    for port in router_ports.interfaces(ctx, router):
        interfaces.remove(ctx, records.get(ctx, ROUTER, router.id), {"port_id": port.id})


def _require_own_group(ctx: Context, rule: SecurityGroupRule) -> None:
    """An admin's rule in another project's group lets that project's traffic through."""
    owner = records.get(ctx.elevated(), SECURITY_GROUP, rule.security_group_id).project_id
    if owner != rule.project_id:
        raise Conflict("UsedByAnotherProject", f"It is a rule in a group of project {owner}.")


def _enable_trunk(ctx: Context, trunk: Trunk) -> None:
    records.change(ctx, TRUNK, trunk, replace(trunk, admin_state_up=True))


def _empty_firewall_group(ctx: Context, group: FirewallGroup) -> None:
    firewall_groups.update(ctx, group, {"ports": []})


HOOKS = (
    Purging(GRANT, part_of=lambda grant: grant.object_id),
    Purging(
        SECURITY_GROUP_RULE, part_of=lambda rule: rule.security_group_id, prepare=_require_own_group
    ),
    Purging(SEGMENT, part_of=lambda segment: segment.network_id),
    Purging(SUBNET, part_of=lambda subnet: subnet.network_id),
    Purging(PORT, part_of=_holder_of),
    Purging(ROUTER, prepare=_detach_router),
    Purging(TRUNK, prepare=_enable_trunk),
    Purging(FIREWALL_GROUP, prepare=_empty_firewall_group),
)
