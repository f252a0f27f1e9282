"""Checks of rules that OVN cannot enforce as they are written."""

import sqlalchemy as sa

from deuteron.model import protocols
from deuteron.model.findings import Finding, ok, warning
from deuteron.model.text import listed
from deuteron.resources.machinery.context import Context
from deuteron.store import tables as t

_rules = t.security_group_rules.c
_UNMATCHED = [
    spelling for name in ("dccp", "udplite") for spelling in (name, str(protocols.number(name)))
]
_WIDENED = (
    sa.select(_rules.id)
    .where(
        _rules.protocol.in_(list(map(sa.literal, _UNMATCHED))), _rules.port_range_min.is_not(None)
    )
    .order_by(_rules.id)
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
