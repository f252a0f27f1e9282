"""The ovn-bgp plug-in on OVN 26.03, with FRR on each host and an FRR peer that sends packets"""

from tools import arguments
from tools.conformance.ovn_bgp import checks, suite


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    return suite.run(checks, args.out / "bgp", needs_vrfs=False)
