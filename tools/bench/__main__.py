"""Measures speed. The exit status is 1 if a target is missed."""

import argparse
import importlib
import sys

from tools.bench import BENCHMARKS


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "benchmark", choices=BENCHMARKS, help=f"(default: {BENCHMARKS[0]}); each has its own --help"
    )
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help")):
        argv = [BENCHMARKS[0], *argv]
    name = parser.parse_args(argv[:1]).benchmark
    return importlib.import_module(f"tools.bench.{name}").main(argv[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
