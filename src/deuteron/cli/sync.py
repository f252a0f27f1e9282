"""Compares NB with SQL, and in repair mode makes SQL win."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

from deuteron.admin.database import opened
from deuteron.admin.sync import synchronise
from deuteron.cli.terminal import console, print_json, progress_bars
from deuteron.core.errors import CannotStart
from deuteron.core.ovn.differences import plain, sentence
from deuteron.core.reconcile.sync import Finding
from deuteron.core.text import escape_control


def run(args: Namespace) -> int:
    if args.mode == "migrate" and args.resource:
        raise CannotStart("The mode migrate converts the whole cloud, and takes no id")
    with opened(args.sources) as database, _progress() as progress:
        found, left, doubt, converted = synchronise(
            database, args.mode, args.resource or "", progress
        )
    if args.json:
        findings: dict[str, object] = {
            "found": [*map(as_json, found)],
            "left": [*map(as_json, left)],
        }
        findings |= {"converted": converted} if converted else {}
        print_json({"mode": args.mode, "doubt": doubt or None, **findings})
    else:
        if converted:
            console.print(
                "Converted {segments} segment(s) and {ports} port(s).".format(**converted)
            )
        _print(args.mode, found, left, doubt)
    return 1 if left else 0


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    with progress_bars() as bar:
        task = bar.add_task("Comparing", total=None)
        yield lambda title, done, total: bar.update(
            task, description=title, completed=done, total=total
        )


def as_json(finding: Finding) -> dict[str, object]:
    differences = [
        {name: plain(value) for name, value in d._asdict().items()} for d in finding.differences
    ]
    about = {"kind": finding.key.kind, "id": finding.key.id, "state": finding.state}
    return {**about, "reason": finding.reason or None, "differences": differences}


def print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        console.print(f"{finding.key.kind} {finding.key.id}", style="bold")
        for line in [*map(sentence, finding.differences)] or [finding.reason]:
            console.print(f"  {escape_control(line)}")


def _print(mode: str, found: Sequence[Finding], left: Sequence[Finding], doubt: str) -> None:
    print_findings(found)
    if not found:
        console.print("Nothing differs.")
    elif mode == "log":
        warning = f" Take care before a repair: {doubt}." if doubt else ""
        console.print(f"{len(found)} differ; nothing was changed.{warning}")
    else:
        console.print(f"{len(found) - len(left)} repaired, {len(left)} left.")
        for finding in left:
            console.print(f"  {escape_control(str(finding))}")
