"""The Networking API tests of Tempest and neutron-tempest-plugin."""

import argparse
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from deuteron.cli.terminal import progress_bars
from deuteron.lab.processes import LabError, environment, wait_for
from deuteron.lab.server import write_config
from harness.keystone import REGION
from tools import arguments
from tools.conformance import cloud, environments
from tools.conformance.verdicts import Verdicts

_ABSENT_SERVICES = ("nova", "glance", "cinder", "swift", "horizon")


def add_arguments(parser):
    parser.add_argument("--regex", type=_pattern, default="", help="only tests whose ids match")
    parser.add_argument(
        "--only", type=Path, metavar="FILE", help="test ids, one a line; each must succeed"
    )
    parser.add_argument(
        "--concurrency",
        type=arguments.between(1, 64),
        default=4,
        help="classes at a time (default: %(default)s)",
    )
    arguments.add_database(parser)
    arguments.add_out(parser)


def run(args):
    listed = args.only.read_text(errors="replace").split() if args.only else []
    # Tempest's own lists add a test's attributes in brackets.
    required = [test.partition("[")[0] for test in listed if re.search(args.regex, test)]
    if args.only and not required:
        raise LabError(f"{args.only} names no test that matches")
    python, out = environments.install("tempest"), args.out
    out.mkdir(parents=True, exist_ok=True)
    (out / "tempest.log").unlink(missing_ok=True)
    verdicts = Verdicts(out, required)
    order = {"regex": args.regex, "only": required, "concurrency": args.concurrency}
    with cloud.running(args.database, out) as running:
        if "vpn" in args.regex.lower():
            _start_vpn_agent(running)
        write_config(running.lab.home / "tempest.conf", _config(running, out))
        try:
            _run_tests(python, running.lab.home, order, verdicts)
        finally:
            has_passed = verdicts.conclude()
    return 0 if has_passed else 1


def _start_vpn_agent(running):
    """Only for these tests: others expect a cloud without hosts."""
    running.lab.add_hosts(0, gateways=1)
    (host,) = running.lab.gateways
    host.vsctl("set", "Open_vSwitch", ".", "external_ids:ovn-bridge-mappings=public:br-ex")
    host.start_vpn_agent(running.lab.central)
    wait_for(
        "the VPN agent", lambda: running.admin.get("agents", agent_type="VPN Agent", alive=True)
    )


def _run_tests(python, home, order, verdicts):
    (home / "order.json").write_text(json.dumps(order))
    # -P keeps this file from being imported in place of the package `tempest`.
    program = [python, "-P", Path(__file__).with_name("tempest_runner.py"), "order.json"]
    variables = {"TEMPEST_CONFIG_DIR": home, "XDG_CACHE_HOME": home, "OS_TEST_TIMEOUT": "300"}
    with subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", *program],
        cwd=home,
        env=environment(variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as runner:
        try:
            with progress_bars() as progress:
                task = progress.add_task("Starting Tempest", total=len(order["only"]) or None)
                for done, line in enumerate(runner.stdout, 1):
                    verdicts.add(*json.loads(line))
                    progress.update(task, completed=done, description=f"{done} tests have run")
        except BaseException:
            os.killpg(runner.pid, signal.SIGKILL)
            raise
    if runner.returncode:
        raise LabError("Tempest ended early")


def _config(running, out):
    return {
        "DEFAULT": {"log_file": out / "tempest.log"},
        "oslo_concurrency": {"lock_path": running.lab.home / "locks"},
        "auth": {
            "admin_username": "admin",
            "admin_password": running.keystone.password,
            "admin_project_name": "admin",
            "admin_domain_name": "Default",
        },
        "identity": {"uri_v3": running.keystone.url, "region": REGION},
        "service_available": {"neutron": True, **dict.fromkeys(_ABSENT_SERVICES, False)},
        "network": {
            "public_network_id": running.public_network["id"],
            "floating_network_name": running.public_network["name"],
            "build_timeout": 30,
        },
        "network-feature-enabled": {
            "api_extensions": ",".join(cloud.extensions(running.admin)),
            "port_security": True,
            "ipv6_subnet_attributes": True,
        },
        "fwaas": {"driver": "ovn"},
        "neutron_plugin_options": {
            "provider_vlans": "public,",
            "available_type_drivers": cloud.SETTINGS["ml2"]["type_drivers"],
            "firewall_driver": "ovn",
        },
    }


def _pattern(text):
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None
