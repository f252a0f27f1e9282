"""The checks, and which of OVN's databases each needs."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from deuteron.core.db import schema
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.extension_points import Check, NorthboundCheck
from deuteron.core.findings import Finding, State, ok
from deuteron.core.ovsdb.session import Disconnected
from deuteron.diagnostics import control_checks


async def examine(context: DiagnosticContext) -> list[Finding]:
    nb_outage, sb_outage = await outage_of(context.north), await outage_of(context.south)
    read = context.read
    checks: list[tuple[str, object, Callable[[], Awaitable[Finding]]]] = [
        ("northd", nb_outage or sb_outage, partial(control_checks.northd, context)),
        ("ring", None, partial(read, control_checks.workers)),
        ("leader", nb_outage, partial(control_checks.leadership, context)),
        ("keys", None, partial(read, control_checks.keys)),
        ("outbox", None, partial(read, control_checks.outbox)),
    ]
    for each in context.settings.registry.all(Check):
        if each.plugin in (None, *context.settings.plugins):
            checks.append((each.name, each.needs_southbound and sb_outage, partial(read, each.run)))
    for asking in context.settings.registry.all(NorthboundCheck):
        checks.append((asking.name, nb_outage, partial(asking.run, context)))
    found = {
        "SQL": ok(f"{context.database.reader.name}, schema {schema.HEAD}"),
        "NB": nb_outage or ok("connected"),
        "SB": sb_outage or ok("connected"),
    }
    for name, outage, check in checks:
        found[name] = Finding("", State.NOT_REACHED, "")
        with contextlib.suppress(Disconnected):
            found[name] = found[name] if outage else await check()
    return [replace(finding, name=name) for name, finding in found.items()]
