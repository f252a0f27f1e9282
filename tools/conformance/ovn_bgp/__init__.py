"""The ovn-bgp plug-in on OVN 26.03, with FRR on each host and an FRR peer that sends packets"""

import os
import shutil
import traceback

from deuteron.lab.cloud import Lab
from deuteron.lab.installation import PREFIX_VARIABLE, Installation
from tools import arguments, fetch_ovn
from tools.conformance.ovn_bgp import checks, frr
from tools.conformance.ovn_bgp.stage import Stage
from tools.conformance.verdicts import Verdicts


def add_arguments(parser):
    arguments.add_out(parser)


def new_ovn():
    """The one that the environment names, or else 26.03."""
    is_named = os.environ.get(PREFIX_VARIABLE)
    return Installation(None if is_named else fetch_ovn.fetch("26.03", fetch_ovn.SUITES["26.03"]))


def run(args):
    out = args.out / "bgp"
    out.mkdir(parents=True, exist_ok=True)
    verdicts, frr_root = Verdicts(out, list(checks.ALL)), frr.fetch()
    with Lab(new_ovn()) as lab:
        try:
            stage = Stage(lab, frr_root)
            kind = "VRFs" if stage.has_vrfs else "plain routing tables, as this kernel has no VRFs"
            print(f"OVN {lab.ovn.version}, with {kind}", flush=True)
            for name, check in checks.ALL.items():
                try:
                    check(stage)
                except Exception:
                    verdicts.add(name, "fail", traceback.format_exc())
                else:
                    verdicts.add(name, "success", "")
                    print(f"ok    {name}", flush=True)
        finally:
            for log in lab.home.rglob("*.log"):
                shutil.copy(log, out / "-".join(log.relative_to(lab.home).parts))
            has_passed = verdicts.conclude()
    return 0 if has_passed else 1
