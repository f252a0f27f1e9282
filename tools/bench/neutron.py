"""Gives Deuteron and then stock Neutron the same work, and prints the ratios."""

import argparse
import json
from contextlib import ExitStack

from harness.keystone import Keystone
from tools.arguments import add_out
from tools.bench import chart
from tools.bench.stage import CONTENDERS, Stage
from tools.bench.work import WORK


def measure(contender, keystone, out):
    figures = {}
    with ExitStack() as stack:
        stage = Stage(stack, contender, keystone, out)
        print(f"{contender}, OVN {stage.lab.ovn.version}", flush=True)
        for work in WORK:
            stage.rest()
            figures[work.title] = figure = work.measure(stage)
            print(f"  {work.title:<42}{figure:>10.1f} {work.unit}", flush=True)
    return figures


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench neutron", description=__doc__)
    parser.add_argument(
        "--only", choices=CONTENDERS, help="take the other's figures from an earlier run in FOLDER"
    )
    add_out(parser, "bench-results", "figures, logs and the chart")
    args = parser.parse_args(argv)
    out = args.out
    out.mkdir(parents=True, exist_ok=True)
    files = {name: out / f"{name.lower()}.json" for name in CONTENDERS}
    with Keystone() as keystone:
        for name in [args.only] if args.only else CONTENDERS:
            files[name].write_text(json.dumps(measure(name, keystone, out), indent=2))
    if not all(file.exists() for file in files.values()):
        return 0
    ours, theirs = (json.loads(file.read_text()) for file in files.values())
    ratios = {work: theirs[work.title] / ours[work.title] for work in WORK}
    print(f"{'':<44}{'ratio':>8}{'target':>8}")
    for work, ratio in ratios.items():
        verdict = "" if ratio >= work.target else "  missed"
        print(f"  {work.title:<42}{ratio:>8.1f}{work.target:>8g}{verdict}")
    (out / "ratios.svg").write_text(chart.svg(ratios))
    return int(any(ratio < work.target for work, ratio in ratios.items()))
