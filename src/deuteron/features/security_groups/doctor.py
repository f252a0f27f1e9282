"""Checks of rules that OVN cannot enforce as they are written."""

import sqlalchemy as sa

from deuteron.core.findings import Finding, ok, warning
from deuteron.core.net import protocols
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.security_groups.tables import SecurityGroupRule

_UNMATCHED = [
    spelling for name in ("dccp", "udplite") for spelling in (name, str(protocols.number(name)))
]
_WIDENED = (
    sa.select(SecurityGroupRule.id)
    .where(
        SecurityGroupRule.protocol.in_(list(map(sa.literal, _UNMATCHED))),
        SecurityGroupRule.port_range_min.is_not(None),
    )
    .order_by(SecurityGroupRule.id)
)


def rules(ctx: Context) -> Finding:
    if widened := ctx.tx.values(_WIDENED):
        return warning(
            "port_range_ignored",
            f"UDP-Lite or DCCP rules allow every port, not only theirs: {listed(widened, 3)}",
            "OVN cannot match those protocols' ports. Delete the security group rules, or filter "
            "in the guests.",
        )
    return ok("each is enforced as written")
