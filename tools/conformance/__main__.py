"""Runs other projects' test suites against a private Deuteron, with Keystone and OVN."""

import argparse
import signal
import sys

from deuteron.core.errors import CannotStart
from tools.conformance import (
    adopt,
    evpn,
    ironic,
    node,
    openstack,
    ovn_bgp,
    schemathesis,
    speakers,
    tempest,
    upgrade,
    vpn,
)
from tools.conformance.clients import ansible, designate, horizon, octavia, opentofu

# Each has `add_arguments(parser)` and `run(args)`, which returns the exit status.
SUITES = {
    "adopt": adopt,
    "tempest": tempest,
    "schemathesis": schemathesis,
    "openstack": openstack,
    "ironic": ironic,
    "node": node,
    "bgp": ovn_bgp,
    "evpn": evpn,
    "upgrade": upgrade,
    "vpn": vpn,
    "speakers": speakers,
    "opentofu": opentofu,
    "ansible": ansible,
    "octavia": octavia,
    "designate": designate,
    "horizon": horizon,
}


def main():
    parser = argparse.ArgumentParser("scripts/conformance", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="suite")
    for name, suite in SUITES.items():
        suite.add_arguments(commands.add_parser(name, help=suite.__doc__))
    args = parser.parse_args()
    # So that it cleans up, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return SUITES[args.suite].run(args)
    except (CannotStart, OSError) as error:
        return f"conformance: {error}"
    except KeyboardInterrupt:
        return 130


sys.exit(main())
