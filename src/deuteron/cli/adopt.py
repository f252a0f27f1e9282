"""Takes a cloud over from Neutron, and lists what has changed since."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator, Mapping

from rich.progress import TaskID

from deuteron.admin.database import opened
from deuteron.adoption import adoption, changes, credentials
from deuteron.adoption.source import Neutron
from deuteron.cli import sync
from deuteron.cli.terminal import console, print_json, progress_bars
from deuteron.core.adoption.report import Progress, Report, Topic
from deuteron.core.errors import CannotStart
from deuteron.core.reconcile.sync import PENDING, UNKNOWN
from deuteron.core.text import escape_control
from deuteron.settings import read_settings

_MOST_EXAMPLES = 5
_MOST_FINDINGS = 50


def run(args: Namespace) -> int:
    if args.changes:
        return _list_changes(args)
    settings, report = read_settings(args.sources), Report(args.without)
    with _progress() as progress:
        neutron = Neutron(credentials.networking_api(args.os_cloud, args.endpoint), progress)
        adoption.adopt(settings, neutron, report, progress, dry_run=args.dry_run)
    if args.json:
        print_json(_as_json(report))
    else:
        _print(report, neutron.url)
    return 1 if report.obstacles else 0


@contextlib.contextmanager
def _progress() -> Iterator[Progress]:
    """Bars in a terminal. Elsewhere, one line for each step."""
    tasks: dict[str, TaskID] = {}
    with progress_bars() as bars:

        def show(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=None)
                if not bars.console.is_terminal:
                    bars.console.print(step)
            bars.update(tasks[step], completed=done, total=total)

        yield show


def _as_json(report: Report) -> dict[str, object]:
    def topics(found: Mapping[Topic, list[str]]) -> list[dict[str, object]]:
        return [{**topic._asdict(), "concerns": found[topic]} for topic in sorted(found)]

    return {
        "adopted": report.is_adopted,
        "resources": report.counts,
        "obstacles": topics(report.obstacles),
        "notes": topics(report.notes),
        "rows": [sync.as_json(finding) for finding in report.rows],
    }


def _print(report: Report, url: str) -> None:
    console.print(f"Neutron at {escape_control(url)} has", style="bold")
    for collection, count in report.counts.items():
        console.print(f"{count:9,}  {collection}")
    _print_topics("Notes", report.notes, "yellow")
    for state, title in (
        (PENDING, "The first `deuteron serve` will change these rows"),
        (UNKNOWN, "These leftovers stay in NB until `deuteron sync --mode repair`"),
    ):
        if findings := [finding for finding in report.rows if finding.state == state]:
            console.print(f"\n{title}", style="bold yellow")
            sync.print_findings(findings[:_MOST_FINDINGS])
            _print_rest(len(findings) - _MOST_FINDINGS, "")
    _print_topics("These stop the adoption", report.obstacles, "red")
    if report.obstacles:
        options = " ".join(f"--without {escape_control(name)!r}" for name in sorted(report.losses))
        way_on = f" To accept a loss: {options}" if options else ""
        console.print(f"\nNothing was adopted.{way_on}", style="bold red")
        return
    count = sum(finding.state == PENDING for finding in report.rows)
    rows = f"The rows of {count} resource(s) will change" if count else "No row in OVN will change"
    outcome = (
        f"Adopted. {rows}. To cut over, stop Neutron and start `deuteron serve`."
        if report.is_adopted
        else f"All of it can be adopted. {rows}. Nothing was written."
    )
    console.print(f"\n{outcome}", style="bold green")


def _print_topics(title: str, found: Mapping[Topic, list[str]], colour: str) -> None:
    if found:
        console.print(f"\n{title}", style=f"bold {colour}")
    for topic, examples in sorted(found.items()):
        console.print(escape_control(f"{topic.name}: {topic.reason}"))
        for example in examples[:_MOST_EXAMPLES]:
            console.print(f"  {escape_control(example)}", style="dim")
        _print_rest(len(examples) - _MOST_EXAMPLES, "  ")


def _print_rest(count: int, indent: str) -> None:
    if count > 0:
        console.print(f"{indent}and {count} more; --json lists all", style="dim")


def _list_changes(args: Namespace) -> int:
    if args.dry_run or args.without or args.endpoint or args.os_cloud:
        raise CannotStart("--changes reads only the database, and takes no other option but --json")
    with opened(args.sources) as database:
        found = database.read(lambda ctx: list(changes.since_adoption(ctx)))
    if args.json:
        print_json({"changes": [change._asdict() for change in found]})
        return 0
    for change in found:
        about = " ".join(filter(None, (change.collection, change.id, change.name)))
        fields = f": {', '.join(change.fields)}" if change.fields else ""
        colour = {"created": "green", "deleted": "red"}.get(change.verb, "yellow")
        console.print(escape_control(f"{change.verb} {about}{fields}"), style=colour)
    console.print(f"{len(found) or 'No'} change(s) since the adoption.")
    return 0
