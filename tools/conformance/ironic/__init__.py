"""Real Ironic and ironic-neutron-agent deploy a lab machine behind a switch"""

import traceback

from deuteron.lab.cloud import Lab
from harness.keystone import Keystone
from tools import arguments
from tools.conformance import environments
from tools.conformance.ironic import checks
from tools.conformance.ironic.stage import Stage
from tools.conformance.verdicts import Verdicts


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    environments.install("ironic")
    out = args.out / "ironic"
    out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(out, [check.__name__ for check in checks.ALL])
    print("Starting Keystone, RabbitMQ and Ironic", flush=True)
    with Keystone() as keystone, Lab() as lab:
        stage = Stage(lab, keystone, out)
        # Each builds on the one before.
        for check in checks.ALL:
            try:
                check(stage)
            except Exception:
                verdicts.add(check.__name__, "fail", traceback.format_exc())
                break
            verdicts.add(check.__name__, "success", "")
            print(f"ok    {check.__name__}", flush=True)
    return 0 if verdicts.conclude() else 1
