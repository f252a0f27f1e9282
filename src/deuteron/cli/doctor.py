"""Checks the whole cloud."""

from argparse import Namespace

import msgspec

from deuteron.admin.doctor import examine
from deuteron.cli.findings import print_advice, print_findings
from deuteron.cli.terminal import print_json
from deuteron.core.findings import State


def run(args: Namespace) -> int:
    findings = examine(args.sources)
    is_healthy = all(finding.state is not State.BROKEN for finding in findings)
    if args.json:
        print_json({"healthy": is_healthy, "checks": msgspec.to_builtins(findings)})
    else:
        print_findings(findings)
        print_advice(findings)
    return 0 if is_healthy else 1
