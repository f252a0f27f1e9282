"""Why a machine's port is down, and which switches are behind."""

import sqlalchemy as sa

from deuteron.core.findings import Finding, broken, ok, skipped
from deuteron.core.resources.context import Context
from deuteron.features.bare_metal import links, machine_binding
from deuteron.features.bare_metal.options import Switches
from deuteron.features.bare_metal.tables import SwitchLink
from deuteron.features.ports.tables import Port

_FAULTY = (
    sa.select(SwitchLink.table).where(SwitchLink.fault.is_not(None)).order_by(SwitchLink.switch)
)
_ADVICE = (
    "See that the server reaches the switch with its [genericswitch:*] section. It keeps trying."
)


def wiring_fault(ctx: Context, port: Port) -> Finding | None:
    if not machine_binding.is_on_switches(port):
        return None
    held = ctx.tx.select(SwitchLink.port_id, [port.id])
    if not links.has_all_links(ctx, port):
        text = "its port of the switch has since gone to another port, or left the files"
        return broken("link_taken", text, "Delete this port, or bind it again.")
    return next((_behind(link) for link in held if not link.is_done), None)


def switches(ctx: Context) -> Finding:
    if not (known := ctx.options(Switches).by_name):
        return skipped("there is none")
    if faulty := ctx.tx.rows(SwitchLink, _FAULTY):
        return _behind(
            faulty[0], f", and {len(faulty) - 1} more port(s) wait" if faulty[1:] else ""
        )
    return ok(f"{len(known)} switch(es), and no port that they have refused")


def _behind(link: SwitchLink, more: str = "") -> Finding:
    text = f"switch {link.switch} has yet to set up its port {link.name}{more}"
    return broken("switch_behind", f"{text}: {link.fault}" if link.fault else text, _ADVICE)
