"""Says whether traffic passes between two ports or addresses."""

import os
from argparse import Namespace
from pathlib import Path

import msgspec

from deuteron.cli.direct import opened, print_json
from deuteron.cli.looking import look, print_advice, print_findings
from deuteron.cli.terminal import console
from deuteron.ops.trace.connection import trace
from deuteron.ops.trace.program import Program


def run(args: Namespace) -> int:
    protocol, port = (
        ("tcp", args.tcp) if args.tcp else ("udp", args.udp) if args.udp else ("icmp", 0)
    )
    prefix = args.ovn_prefix or os.environ.get("DEUTERON_OVN_PREFIX")
    with opened(args) as direct:
        program = Program(direct.settings.ovsdb, Path(prefix) if prefix else None)
        found = look(
            direct.settings,
            lambda vantage: trace(vantage, program, args.source, args.target, protocol, port),
        )
    if args.json:
        print_json({"trace": msgspec.to_builtins(found)})
    else:
        print_findings(found.steps)
        console.print(f"\nIt {'passes' if found.passes else 'does not pass'}.", style="bold")
        print_advice(found.steps)
    return 0 if found.passes else 1
