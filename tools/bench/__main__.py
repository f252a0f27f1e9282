"""Measures speed. The exit status is 1 if a target is missed."""

import argparse
import importlib
import os
import subprocess
import sys

from tools.bench import BENCHMARKS

_PREFIX = "DEUTERON_OVN_PREFIX"
# The others use the machine's own.
_OVN = {
    **dict.fromkeys(("neutron", "cpu", "metadata"), "25.03"),
    **dict.fromkeys(("scale", "advertised"), "26.03"),
}


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument(
        "benchmark", choices=BENCHMARKS, help=f"(default: {BENCHMARKS[0]}); each has its own --help"
    )
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help")):
        argv = [BENCHMARKS[0], *argv]
    name = parser.parse_args(argv[:1]).benchmark
    if name in _OVN and not os.environ.get(_PREFIX):
        fetched = subprocess.run(
            ["scripts/fetch-ovn", _OVN[name]], stdout=subprocess.PIPE, text=True
        )
        if fetched.returncode:
            return f"Set {_PREFIX} to use another OVN"
        os.environ[_PREFIX] = fetched.stdout.strip()
    return importlib.import_module(f"tools.bench.{name}").main(argv[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
