"""Deletes all of a project's resources, after asking."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from deuteron.admin import purge as admin_purge
from deuteron.admin.database import opened
from deuteron.cli.terminal import console, print_json, progress_bars
from deuteron.core.errors import CannotStart
from deuteron.core.json import Json
from deuteron.core.resources import purge
from deuteron.core.text import escape_control


def run(args: Namespace) -> int:
    with opened(args.sources) as database:
        survey = database.read(partial(purge.survey, project_id=args.project))
        resources = survey["resources"]
        if args.dry_run:
            if args.json:
                print_json(survey)
            else:
                _print_survey(resources)
            return 0
        if resources and not args.yes:
            _ask(args.project, resources)
        with progress_bars() as bars:
            bar = bars.add_task("Deleting", total=None)
            outcome = admin_purge.run(
                database,
                args.project,
                lambda done, total: bars.update(bar, completed=done, total=total),
            )
    if args.json:
        print_json({"purge": outcome.as_json()})
    else:
        _print_outcome(outcome)
    return 1 if outcome.remaining else 0


def _ask(project_id: str, resources: Sequence[Json]) -> None:
    if not sys.stdin.isatty():
        raise CannotStart("There is no terminal to ask on. See --dry-run, and then add --yes.")
    print(
        f"Project {escape_control(project_id)} has {_counted(_kinds(resources))}.\n"
        "Its servers will lose their ports, and this cannot be undone. Delete all? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CannotStart("Nothing was deleted.")


def _print_survey(resources: Sequence[Json]) -> None:
    for each in resources:
        users = f"  (used by project {', '.join(each['used_by'])})" if each["used_by"] else ""
        line = f"{each['kind']} {each['id']} {each['name']}".rstrip()
        console.print(escape_control(line + users), style="yellow" if users else "")
    if not resources:
        console.print("The project has no resources. A purge takes its id, not its name.")
        return
    console.print(f"\nA purge would delete {_counted(_kinds(resources))}.")
    if any(each["used_by"] for each in resources):
        console.print("What other projects use would stay.")


def _print_outcome(outcome: purge.Outcome) -> None:
    console.print(f"Deleted {_counted(outcome.deleted)}.")
    for item, reason in outcome.refused.items():
        label = f"{item.kind} {item.id} {item.name}".rstrip()
        console.print(escape_control(f"{label} stays: {reason}"), style="yellow")
    if outcome.remaining:
        console.print(f"{outcome.remaining} resource(s) remain. Free them, and purge again.")


def _kinds(resources: Sequence[Json]) -> Counter[str]:
    return Counter(each["kind"] for each in resources)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())) or "nothing"
