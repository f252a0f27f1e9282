"""Says whether traffic passes between two ports or addresses."""

from argparse import Namespace

import msgspec

from deuteron.admin.database import opened
from deuteron.cli.findings import print_advice, print_findings
from deuteron.cli.terminal import console, print_json
from deuteron.core.findings import State
from deuteron.diagnostics.connect import run_connected
from deuteron.diagnostics.trace.connection import Trace, trace
from deuteron.diagnostics.trace.program import Program


def run(args: Namespace) -> int:
    protocol, port = (
        ("tcp", args.tcp) if args.tcp else ("udp", args.udp) if args.udp else ("icmp", 0)
    )

    with opened(args.sources) as database:
        program = Program(database.settings.ovsdb, args.ovn_prefix)
        found = run_connected(
            database.settings,
            lambda cloud: trace(
                cloud, program, args.source, args.target, protocol, port, is_live=args.live
            ),
        )
    if args.json:
        print_json({"trace": msgspec.to_builtins(found)})
    else:
        print_findings(found.steps)
        console.print(f"\n{_conclusion(found)}", style="bold")
        print_advice(found.steps)
    return 0 if found.passes else 1


def _conclusion(found: Trace) -> str:
    if not found.passes:
        return "It does not pass."
    states = {(step.name, step.state) for step in found.steps}
    if ("tunnel", State.SKIPPED) in states and ("probe", State.OK) not in states:
        return "It passes OVN's rules. The tunnel was not checked."
    return "It passes."
