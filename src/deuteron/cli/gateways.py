"""Shows and changes which hosts carry the routers' gateways."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import partial

from rich.table import Table

from deuteron.admin import gateways as admin_gateways
from deuteron.admin.database import opened
from deuteron.cli.terminal import console, print_json
from deuteron.core.text import escape_control
from deuteron.features.routers import drain as draining
from deuteron.features.routers.drain import Move


def show(args: Namespace) -> int:
    with opened(args.sources) as database:
        found = database.read(draining.overview)
    if args.json:
        print_json(found)
        return 0
    hosts = (
        (
            host["host"],
            "drained" if host["drained"] else "in service",
            host["primary"],
            host["standby"],
            ", ".join(host["physnets"]),
            ", ".join(host["zones"]),
        )
        for host in found["hosts"]
    )
    _print_table(("Host", "State", "Primary", "Standby", "Physical networks", "Zones"), hosts)
    routers = (
        (
            r["id"],
            r["name"],
            r["active_host"] or "-",
            ", ".join(r["hosts"]) or "no host can carry it",
        )
        for r in found["routers"]
    )
    _print_table(("Router", "Name", "Active on", "Hosts, best first"), routers)
    return 0


def drain(args: Namespace) -> int:
    with opened(args.sources) as database:
        work = partial(
            draining.set_drained,
            host=args.host,
            is_drained=args.is_drained,
            is_partial=args.partial,
        )
        try:
            moves, stranded = database.write(work, dry_run=args.dry_run)
        except draining.Stranded as refusal:
            moves, stranded = [], refusal.router_ids
    is_drained = args.is_drained and (args.partial or not stranded)
    if not args.json:
        for move in moves:
            _print_move(move)
        for router_id in stranded:
            console.print(f"Router {router_id} stays: no other host can carry it.")
        if stranded and not is_drained:
            console.print("The host is not drained. With --partial, all else would move.")
    _conclude(args, moves, stranded=stranded, drained=is_drained)
    return 1 if stranded else 0


def rebalance(args: Namespace) -> int:
    moves = []
    with opened(args.sources) as database:
        for move in admin_gateways.rebalance(database, args.pace, dry_run=args.dry_run):
            moves.append(move)
            if not args.json:
                _print_move(move)
    _conclude(args, moves)
    return 0


def _print_move(move: Move) -> None:
    what = "Router" if move.what == draining.GATEWAY else f"{move.what} of router"
    console.print(
        escape_control(f"{what} {move.router_id}: {move.source or '-'} -> {move.target or '-'}")
    )


def _conclude(args: Namespace, moves: Sequence[Move], **more: object) -> None:
    if args.json:
        print_json({"dry_run": args.dry_run, "moves": [move._asdict() for move in moves], **more})
    else:
        console.print(f"{len(moves)} router(s) {'would move' if args.dry_run else 'moved'}.")


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(escape_control(str(cell)) for cell in row))
    console.print(table, "", width=None if console.is_terminal else 250, soft_wrap=False)
