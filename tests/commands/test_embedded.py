"""`deuteron demo` and `deuteron dev`, as a user runs them."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from deuteron.lab.processes import wait_for
from deuteron.lab.server import free_port
from harness.keystone import TOOLS

BIN = Path(sys.executable).parent
STEPS = (
    *("port created", "bound", "plugged", "up in OVN", "ACTIVE", "network-vif-plugged received"),
    *("DHCP lease", "metadata fetched"),
)


@pytest.fixture
def scratch():
    """Stands in for the temporary folder, and marks every process that the command starts."""
    path = Path(tempfile.mkdtemp(dir="/tmp"))
    yield path
    shutil.rmtree(path)


def processes_using(path):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"HOME={path}".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_bytes())
    return found


def environment(scratch, **more):
    return {**os.environ, "TMPDIR": str(scratch), "HOME": str(scratch), "XDG_DATA_HOME": "", **more}


def run(scratch, program, *args, **more):
    env = environment(scratch, **more)
    return subprocess.run([BIN / program, *args], env=env, capture_output=True, text=True)


@contextlib.contextmanager
def dev(scratch, *wrapper, flags=()):
    argv = [*wrapper, BIN / "deuteron", "dev", f"--port={free_port()}", *flags]
    with subprocess.Popen(
        argv, env=environment(scratch), stdout=subprocess.PIPE, text=True
    ) as cloud:
        try:
            printed = ""
            while "Ready." not in printed:
                line = cloud.stdout.readline()
                assert line, printed
                printed += line
            yield printed
        finally:
            cloud.send_signal(signal.SIGTERM)
    assert processes_using(scratch) == []


def follow(scratch, printed, prefix):
    """Runs the commands that were printed, with the variables that were printed."""
    lines = [line.split() for line in printed.splitlines() if line.startswith("  ")]
    variables = dict(word.split("=", 1) for word in lines[0][1:])
    results = [run(scratch, *line, **variables) for line in lines if line[0] == prefix]
    assert [result.stderr for result in results if result.returncode] == []
    return variables, [result.stdout for result in results]


@pytest.mark.thorough
def test_the_demo_shows_every_step_and_leaves_nothing(scratch):
    done = run(scratch, "deuteron", "demo")
    assert done.returncode == 0, done.stderr
    assert [
        done.stdout.count(f"  {step}  ") or done.stdout.count(f"  {step} ") for step in STEPS
    ] == [2] * 8
    assert "ping allowed" in done.stdout
    assert "TCP 22 denied" in done.stdout
    assert "reached from outside" in done.stdout
    assert (list(scratch.iterdir()), processes_using(scratch)) == ([], [])


def test_the_demo_fails_without_ovn(scratch):
    done = run(scratch, "deuteron", "demo", f"--ovn-prefix={scratch}")
    assert done.returncode == 1
    assert "apt-get install ovn-central" in done.stderr


@pytest.mark.thorough
def test_the_sample_has_its_faults_behind_keystone(scratch):
    with dev(scratch, flags=["--sample", f"--keystone={TOOLS}/keystone"]) as printed:
        variables, _ = follow(scratch, printed, None)
        files = re.search(r"--config-file \S+", printed)[0].split()

        def cause(*words):
            (answer,) = json.loads(
                run(scratch, "deuteron", *words, "--json", *files).stdout
            ).values()
            return answer["cause"]

        assert cause("trace", "web-1", "db-1", "--tcp=5432") == "no_ingress_rule"
        assert cause("explain", "port", "worker-2") == "not_plugged"
        wait_for("the dead host", lambda: cause("explain", "port", "wiki-1") == "dead_chassis")
        assert "dropped, web-1 to db-1" in run(scratch, "deuteron", "flows", "db-1", *files).stdout
        member = variables | {"OS_USERNAME": "analytics", "OS_PROJECT_NAME": "analytics"}
        listed = run(scratch, "openstack", "network", "list", "-fvalue", "-cName", **member)
        assert sorted(listed.stdout.split()) == ["batch", "public"]


def test_dev_serves_the_real_client_and_keeps_its_data_and_guests(scratch):
    with dev(scratch) as printed:
        follow(scratch, printed, "openstack")
        _, (timeline, addresses) = follow(scratch, printed, "deuteron")
        assert "metadata fetched" in timeline
        assert "10.0.0.3/24" in addresses
        assert "Another `deuteron dev`" in run(scratch, "deuteron", "dev").stderr
    assert "is running" in run(scratch, "deuteron", "dev", "stop", "web-1").stderr
    with dev(scratch) as printed:
        variables, _ = follow(scratch, printed, None)
        shown = run(scratch, "openstack", "port", "show", "web-1", "-f", "json", **variables)
        assert json.loads(shown.stdout)["status"] == "ACTIVE"
        assert (
            run(scratch, "deuteron", "dev", "exec", "web-1", "--", "sh", "-c", "exit 7").returncode
            == 7
        )
        assert run(scratch, "deuteron", "dev", "stop", "web-1").returncode == 0
        assert "has no guest" in run(scratch, "deuteron", "dev", "exec", "web-1", "true").stderr


@pytest.mark.thorough
def test_dev_serves_without_hosts_where_namespaces_are_forbidden(scratch):
    # A user namespace that may have no further one, and in which we hold no capabilities.
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all "$@"'
    with dev(scratch, "unshare", "--map-root-user", "sh", "-ec", forbid, "sh") as printed:
        assert "No hosts, so no guests" in printed
        _, (network, *_) = follow(scratch, printed, "openstack")
        assert "ACTIVE" in network
        assert "no such host" in run(scratch, "deuteron", "dev", "boot", "web-1").stderr
