"""Prints findings."""

from collections.abc import Iterable

from rich.text import Text

from deuteron.cli.terminal import console
from deuteron.core.findings import Finding, State
from deuteron.core.text import escape_control

_MARKS = {
    State.OK: ("ok", "green"),
    State.WARNING: ("warning", "yellow"),
    State.BROKEN: ("BROKEN", "bold red"),
    State.SKIPPED: ("-", "dim"),
    State.NOT_REACHED: ("", "dim"),
}


def print_findings(findings: Iterable[Finding]) -> None:
    findings = list(findings)
    width = max(len(finding.name) for finding in findings)
    has_times = any(finding.time for finding in findings)
    for finding in findings:
        mark, style = _MARKS[finding.state]
        time = (finding.time or "").replace("T", " ").removesuffix("Z")
        is_quiet = finding.state in (State.SKIPPED, State.NOT_REACHED)
        console.print(
            Text.assemble(
                (f"  {mark:<8}", style),
                (f"{finding.name:<{width}}  ", "dim" if is_quiet else "bold"),
                (f"{time:<25}" if has_times else "", "dim"),
                (escape_control(finding.text or "not reached"), "dim" if is_quiet else ""),
            )
        )


def print_advice(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.advice:
            heading = (f"\n{finding.name}: ", _MARKS[finding.state][1])
            console.print(Text.assemble(heading, escape_control(finding.advice)))
