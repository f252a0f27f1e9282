"""The evpn plug-in on OVN 26.03, with an FRR peer whose kernel ends the VXLAN tunnels"""

from tools import arguments
from tools.conformance.evpn import checks
from tools.conformance.ovn_bgp import suite


def add_arguments(parser):
    arguments.add_out(parser)


def run(args):
    return suite.run(checks, args.out / "evpn", needs_vrfs=True)
