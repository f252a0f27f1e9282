"""Says whether traffic passes between two ports or addresses."""

import os
from argparse import Namespace
from pathlib import Path

import msgspec

from deuteron.admin.database import opened
from deuteron.cli.findings import print_advice, print_findings
from deuteron.cli.terminal import console, print_json
from deuteron.diagnostics.connect import run_connected
from deuteron.diagnostics.trace.connection import trace
from deuteron.diagnostics.trace.program import Program


def run(args: Namespace) -> int:
    protocol, port = (
        ("tcp", args.tcp) if args.tcp else ("udp", args.udp) if args.udp else ("icmp", 0)
    )
    prefix = args.ovn_prefix or os.environ.get("DEUTERON_OVN_PREFIX")
    with opened(args.sources) as database:
        program = Program(database.settings.ovsdb, Path(prefix) if prefix else None)
        found = run_connected(
            database.settings,
            lambda cloud: trace(cloud, program, args.source, args.target, protocol, port),
        )
    if args.json:
        print_json({"trace": msgspec.to_builtins(found)})
    else:
        print_findings(found.steps)
        console.print(f"\nIt {'passes' if found.passes else 'does not pass'}.", style="bold")
        print_advice(found.steps)
    return 0 if found.passes else 1
