"""Shows who changed a resource, and when."""

import json
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from rich.text import Text

from deuteron.admin.database import opened
from deuteron.cli.terminal import console, print_json
from deuteron.core.json import Json
from deuteron.core.text import escape_control
from deuteron.features.history import entries

_STYLES = {"create": "green", "delete": "red", "repair": "yellow"}


def run(args: Namespace) -> int:
    question = entries.Question(args.kind, args.name, args.project, args.limit, args.marker)
    with opened(args.sources) as database:
        found = database.read(partial(entries.answer, question=question))
        days = database.settings.retention.history_days
    if args.json:
        print_json(found)
    elif found["history"]:
        if found["next_marker"]:
            console.print(f"For older entries, add --marker {found['next_marker']}\n", style="dim")
        for entry in reversed(found["history"]):
            _print(entry)
    else:
        console.print(
            escape_control(f"No {args.kind} {args.name} has changed in the last {days} day(s).")
        )
    return 0 if found["history"] else 1


def _print(entry: Json) -> None:
    subject = " ".join(filter(None, (entry["kind"], entry["name"], entry["resource_id"])))
    console.print(
        Text.assemble(
            (entry["time"].replace("T", " ").removesuffix("Z"), "dim"),
            (f"  {entry['action']:<6}  ", f"bold {_STYLES.get(entry['action'], '')}"),
            (escape_control(subject), "bold"),
        )
    )
    console.print(escape_control(f"    by {_actor(entry)}"), style="dim")
    for name, change in entry["changes"].items():
        console.print(escape_control(f"    {name}: {' '.join(_described(entry, change))}"))


def _actor(entry: Json) -> str:
    if (actor := entry["actor"]) is None:
        return "Deuteron"
    parts = []
    for role in ("user", "project"):
        name, id_ = actor[f"{role}_name"], actor[f"{role}_id"]
        if name or id_:
            parts.append(f"{role} {name} ({id_})" if name and id_ else f"{role} {name or id_}")
    return ", ".join(filter(None, (*parts, entry["global_request_id"], entry["request_id"])))


def _described(entry: Json, change: Json) -> Iterator[str]:
    old, new = change["old"], change["new"]
    if entry["action"] in ("create", "delete", "repair"):
        yield _shown(old if entry["action"] == "delete" else new)
        return
    if isinstance(old, list) and isinstance(new, list):
        gone, come = [x for x in old if x not in new], [x for x in new if x not in old]
        # Otherwise only the order has changed.
        if gone or come:
            yield from (f"-{_shown(each)}" for each in gone)
            yield from (f"+{_shown(each)}" for each in come)
            return
    yield f"{_shown(old)} -> {_shown(new)}"


def _shown(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
