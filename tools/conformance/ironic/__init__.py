"""Real Ironic and ironic-neutron-agent deploy a lab machine behind a switch"""

from deuteron.lab.cloud import Lab
from harness.keystone import Keystone
from tools import arguments
from tools.conformance import environments
from tools.conformance.ironic import checks
from tools.conformance.ironic.stage import Stage
from tools.conformance.verdicts import Verdicts, by_name


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    environments.install("ironic")
    out = args.out / "ironic"
    out.mkdir(parents=True, exist_ok=True)
    verdicts = Verdicts(out, [check.__name__ for check in checks.ALL])
    print("Starting Keystone, RabbitMQ and Ironic", flush=True)
    with Keystone() as keystone, Lab() as lab:
        verdicts.run(by_name(checks.ALL), Stage(lab, keystone, out))
    return 0 if verdicts.conclude() else 1
