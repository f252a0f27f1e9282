"""The checks, and which of OVN's databases each needs."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from deuteron.model.findings import Finding, State, ok
from deuteron.ops.doctor import control, estate, security
from deuteron.ops.vantage import Vantage, outage_of
from deuteron.ovsdb.session import Disconnected
from deuteron.store import schema


async def examine(vantage: Vantage) -> list[Finding]:
    nb_outage, sb_outage = await outage_of(vantage.north), await outage_of(vantage.south)
    read = vantage.read
    checks: list[tuple[str, object, Callable[[], Awaitable[Finding]]]] = [
        ("northd", nb_outage or sb_outage, partial(control.northd, vantage)),
        ("ring", None, partial(read, control.workers)),
        ("leader", nb_outage, partial(control.leadership, vantage)),
        ("keys", None, partial(read, control.keys)),
        ("outbox", None, partial(read, control.outbox)),
        ("chassis", sb_outage, partial(read, estate.chassis)),
        ("host names", sb_outage, partial(read, estate.host_names)),
        ("agents", sb_outage, partial(read, estate.other_agents)),
        ("bindings", None, partial(read, estate.bindings)),
        ("gateways", sb_outage, partial(read, estate.gateways)),
        ("subnets", None, partial(read, estate.subnets)),
        ("rules", None, partial(read, security.rules)),
    ]
    found = {
        "SQL": ok(f"{vantage.database.reader.name}, schema {schema.HEAD}"),
        "NB": nb_outage or ok("connected"),
        "SB": sb_outage or ok("connected"),
    }
    for name, outage, check in checks:
        found[name] = Finding("", State.NOT_REACHED, "")
        with contextlib.suppress(Disconnected):
            found[name] = found[name] if outage else await check()
    return [replace(finding, name=name) for name, finding in found.items()]
