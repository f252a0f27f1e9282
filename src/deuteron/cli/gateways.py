"""Shows and changes which hosts carry the routers' gateways."""

import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import partial

from rich.table import Table

from deuteron.cli.direct import opened, print_json
from deuteron.cli.terminal import console
from deuteron.model.text import harmless
from deuteron.resources.routers import upkeep
from deuteron.resources.routers.upkeep import Move


def show(args: Namespace) -> int:
    with opened(args) as direct:
        found = direct.read(upkeep.overview)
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
    with opened(args) as direct:
        work = partial(upkeep.set_drained, host=args.host, is_drained=args.is_drained)
        moves, stranded = direct.write(work, dry_run=args.dry_run)
    if not args.json:
        for move in moves:
            _print_move(move)
        for router_id in stranded:
            console.print(f"Router {router_id} stays: no other host can carry it.")
    _conclude(args, moves, stranded=stranded)
    return 1 if stranded else 0


def rebalance(args: Namespace) -> int:
    moves: list[Move] = []
    with opened(args) as direct:
        for move, chassis in direct.read(upkeep.plan_rebalance):
            if not args.dry_run:
                time.sleep(args.pace if moves else 0)
                if not direct.write(
                    partial(upkeep.promote, router_id=move.router_id, chassis=chassis)
                ):
                    continue
            moves.append(move)
            if not args.json:
                _print_move(move)
    _conclude(args, moves)
    return 0


def _print_move(move: Move) -> None:
    console.print(
        harmless(f"Router {move.router_id}: {move.source or '-'} -> {move.target or '-'}")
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
        table.add_row(*(harmless(str(cell)) for cell in row))
    console.print(table, "", width=None if console.is_terminal else 250, soft_wrap=False)
