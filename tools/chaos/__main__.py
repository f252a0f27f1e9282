"""Runs a seeded stream of operations under faults, and exits 0 only if nothing was lost."""

import argparse
import contextlib
import shutil
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from tools.arguments import between
from tools.chaos import recoveries
from tools.chaos.run import Outcome, Run
from tools.chaos.stage import Stage
from tools.chaos.unguarded import GUARDS

_MOST_SHOWN = 10


def main() -> int:
    parser = argparse.ArgumentParser("scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    number = partial(parser.add_argument, metavar="N", help="(default: %(default)s)")
    number("--operations", type=between(100, 1_000_000), default=10_000)
    number("--faults", type=between(0, 10_000), default=200)
    number("--workers", type=between(1, 8), default=2)
    parser.add_argument(
        "--sql", choices=("postgresql", "pgbouncer", "mariadb", "mysql"), default="postgresql"
    )
    parser.add_argument("--without", choices=GUARDS, default="", help="patch this guard out")
    parser.add_argument("--recoveries", action="store_true", help="time single faults instead")
    parser.add_argument(
        "--log",
        type=Path,
        metavar="FILE",
        help="keep the servers' log there, and northd's beside it",
    )
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        stage = Stage(stack, args.sql, args.workers, args.without)
        if args.log:
            stack.callback(shutil.copy, stage.lab.server.log, args.log)
            stack.callback(shutil.copy, stage.lab.central.northd.log, f"{args.log}.northd")
        print(f"OVN {stage.lab.ovn.version}, {args.sql}, 3 servers of {args.workers} worker(s)")
        if args.recoveries:
            return _time(stage)
        run = Run(stage, args.seed, args.operations, args.faults)
        return _report(run(lambda line: print(line, file=sys.stderr)))


def _time(stage: Stage) -> int:
    print(f"{recoveries.PORTS} ports")
    missed = 0
    for name, seconds, limit in recoveries.Recoveries(stage):
        print(f"{name:<42}{seconds:>6.2f} s   (limit: {limit} s)", flush=True)
        missed += seconds > limit
    return 1 if missed else 0


def _report(outcome: Outcome) -> int:
    print(f"{outcome.faults.total()} faults: {_listed(outcome.faults)}")
    print(f"{outcome.operations.total()} operations: {_listed(outcome.operations)}")
    print(f"In {outcome.seconds:.0f} s: {_listed(outcome.effects)}")
    for violation in outcome.violations[:_MOST_SHOWN]:
        print(": ".join(violation.args))
    broken = Counter(violation.args[0] for violation in outcome.violations)
    print(f"FAILED: {_listed(broken)}" if broken else "Nothing was lost.")
    return 1 if broken else 0


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))


if __name__ == "__main__":
    sys.exit(main())
