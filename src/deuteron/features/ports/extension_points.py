"""What a feature can add to ports, beyond a `Lifecycle` and a `Contribution` to their rows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from deuteron.core.db.rows import RowColumn
from deuteron.core.findings import Finding
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId
from deuteron.features.ports.requests import PortRequest
from deuteron.features.ports.tables import Port
from deuteron.features.subnets.tables import PortAddress


@dataclass(frozen=True, kw_only=True)
class PortHooks:
    # An update of one of these locks the port's network first.
    network_wide_columns: Sequence[RowColumn[Port, Any]] = ()
    # Takes the locks that an update needs before the network's.
    lock_first: Callable[[Context, PortId, PortRequest], None] | None = None
    # Whether one of its resources holds the port. A client can then not delete or reassign it.
    holds: Callable[[Context, Port], bool] | None = None
    # May refuse an update by what it asks for, where the resulting row would not tell.
    check_update: Callable[[Context, Port, PortRequest], None] | None = None
    # After a client has changed the port's addresses. It gets the former ones, and may refuse.
    check_readdressed: Callable[[Context, Port, Sequence[PortAddress]], None] | None = None
    # After a port has been given more addresses than it had. It may refuse.
    check_more_addresses: Callable[[Context, Port], None] | None = None
    # Runs before a port's security groups change, and again afterwards.
    around_regrouping: Callable[[Context, Port], None] | None = None
    # Binds a port that has a host. None leaves that to OVN.
    bind: Callable[[Context, Port], Port | None] | None = None
    # The physical networks that a host reaches in another way than through OVN.
    host_physnets: Callable[[Context, str], Iterable[str]] | None = None
    # What it has yet to do for a bound port that it wires, if anything.
    wiring_fault: Callable[[Context, Port], Finding | None] | None = None
    # These ports have started to carry traffic.
    after_up: Callable[[Context, Collection[PortId]], None] | None = None


def note_up(ctx: Context, port_ids: Collection[PortId]) -> None:
    for hooks in ctx.registered(PortHooks):
        if hooks.after_up:
            hooks.after_up(ctx, port_ids)
