"""Runs checks in a lab with OVN 26.03 and FRR, on this kernel or on one that has VRFs."""

import contextlib
import importlib
import os
import shutil
import sys
from pathlib import Path

from deuteron.lab import processes
from deuteron.lab.cloud import Lab
from deuteron.lab.installation import PREFIX_VARIABLE, Installation
from harness import debian
from tools import fetch_ovn
from tools.conformance.node import user_mode
from tools.conformance.ovn_bgp import frr
from tools.conformance.verdicts import Verdicts

# Starting a program takes User-Mode Linux that much longer.
_SLOWNESS = 5


def run(checks, out, *, needs_vrfs):
    """`checks` is a module with a `Stage`, and with `ALL` of the functions that get one."""
    out.mkdir(parents=True, exist_ok=True)
    named = os.environ.get(PREFIX_VARIABLE)
    prefix = (
        Path(named).absolute() if named else fetch_ovn.fetch("26.03", fetch_ovn.SUITES["26.03"])
    )
    paths = out, prefix, frr.fetch()
    if needs_vrfs and not user_mode.has_vrfs():
        print("This kernel has no VRFs, so the lab runs on User-Mode Linux", flush=True)
        return user_mode.run(
            ["-c", f"import {__name__} as suite; suite.inside()", checks.__name__, *paths],
            out,
            [prefix, debian.CACHE],
        )
    return _run_here(checks, *paths)


def _run_here(checks, out, prefix, frr_root):
    verdicts = Verdicts(out, list(checks.ALL))
    with Lab(Installation(prefix)) as lab:
        try:
            verdicts.run(checks.ALL, checks.Stage(lab, frr_root))
            if verdicts.has_failure():
                (out / "state.txt").write_text(_state(lab))
        finally:
            for log in lab.home.rglob("*.log"):
                shutil.copyfile(log, out / "-".join(log.relative_to(lab.home).parts))
            has_passed = verdicts.conclude()
    return 0 if has_passed else 1


def _state(lab):
    """What the hosts know, for whoever looks into a failure."""
    script = "ip -d link; ip route show table all; ip neigh; bridge fdb"
    parts = [lab.central.sbctl("list", table) for table in ("Advertised_Route", "Learned_Route")]
    for host in (*lab.hosts, *lab.gateways):
        with contextlib.suppress(processes.LabError):
            parts += [f"=== {host.name}", host.namespace.script(script)]
            parts.append(host.frr.vtysh("-c", "show running-config", "-c", "show bgp summary"))
    return "\n".join(parts)


def inside():
    processes.slowness = _SLOWNESS
    sys.exit(_run_here(importlib.import_module(sys.argv[1]), *map(Path, sys.argv[2:])))
