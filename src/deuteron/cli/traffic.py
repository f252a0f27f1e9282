"""Shows how much a resource has sent and received, and a port's logged flows."""

from argparse import Namespace
from functools import partial
from typing import Any

from rich.filesize import decimal

from deuteron.admin.database import opened
from deuteron.cli.terminal import console, print_json
from deuteron.core.diagnostics import lookup
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.json import Json
from deuteron.core.resources.kind import Kind
from deuteron.core.text import escape_control
from deuteron.diagnostics.connect import run_connected
from deuteron.features.floating_ips.tables import FLOATING_IP
from deuteron.features.ports.tables import PORT
from deuteron.features.routers.tables import ROUTER
from deuteron.features.traffic import flows, totals

_KINDS: dict[str, Kind[Any, Any]] = {"port": PORT, "floatingip": FLOATING_IP, "router": ROUTER}


def show(args: Namespace) -> int:
    kind = _KINDS[args.kind]
    with opened(args.sources) as database:
        found = database.read(lambda c: totals.shown(c, kind, lookup.named(c, kind, args.name).id))
    if args.json:
        print_json({"traffic": found})
        return 0
    for direction in ("ingress", "egress"):
        amount, packets = decimal(found[f"{direction}_bytes"]), found[f"{direction}_packets"]
        console.print(f"{direction:<8}{amount:>12} in {packets:,} packets")
    for each in found["recent"][-10:]:
        sizes = (decimal(each[f"{direction}_bytes"]) for direction in ("ingress", "egress"))
        console.print(
            "  until {}  {:>10} in  {:>10} out".format(each["until"], *sizes), style="dim"
        )
    return 0


def show_flows(args: Namespace) -> int:
    with opened(args.sources) as database:
        database.read(totals.require_counting)
        found = run_connected(database.settings, partial(_flows, name=args.name), with_ports=False)
    if args.json:
        print_json({"flows": found})
        return 0
    for flow in found:
        console.print(escape_control(f"{flow['last_seen']} {flow['packets']:>6}x  {flow['text']}"))
    if not found:
        console.print("No flow has been logged. `openstack network log create` chooses which are.")
    return 0


async def _flows(context: DiagnosticContext, name: str) -> list[Json]:
    port = await context.read(partial(lookup.named, kind=PORT, name=name))
    await context.hosts.confirmed_view()
    seen = await flows.fetch(context.hosts, port)
    return await context.read(partial(flows.named, port=port, seen=seen))
