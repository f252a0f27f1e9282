"""Checks the whole cloud."""

from argparse import Namespace
from dataclasses import replace

import msgspec

from deuteron.api.policy.rulebook import read_rulebook
from deuteron.cli.direct import opened, print_json
from deuteron.cli.looking import look, print_advice, print_findings
from deuteron.config.load import server_settings
from deuteron.model.errors import CannotStart
from deuteron.model.findings import Finding, State
from deuteron.ops.doctor import control, rounds


def run(args: Namespace) -> int:
    findings = _examine(args)
    is_healthy = all(finding.state is not State.BROKEN for finding in findings)
    if args.json:
        print_json({"healthy": is_healthy, "checks": msgspec.to_builtins(findings)})
    else:
        print_findings(findings)
        print_advice(findings)
    return 0 if is_healthy else 1


def _examine(args: Namespace) -> list[Finding]:
    try:
        settings = server_settings(args.sources)
        warnings = (*settings.warnings, *read_rulebook(settings.policy_files).warnings)
    except CannotStart as error:
        return [Finding("config", State.BROKEN, str(error), cause="bad_config")]
    of_the_files = control.config(replace(settings, warnings=warnings)), control.plugins(settings)
    try:
        with opened(args):
            return [*of_the_files, *look(settings, rounds.examine)]
    except CannotStart as error:
        return [*of_the_files, Finding("SQL", State.BROKEN, str(error), cause="sql_unusable")]
