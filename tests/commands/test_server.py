import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from deuteron.lab.processes import wait_for
from harness.northbound import assert_in_sync


@pytest.fixture
def deuteron(tmp_path):
    def deuteron(*args, config="[DEFAULT]\nauth_strategy = noauth\nbind_host = 127.0.0.1\n"):
        file = tmp_path / "neutron.conf"
        file.write_text(f"[database]\nconnection = sqlite:///{tmp_path}/db\n{config}")
        argv = [sys.executable, "-m", "deuteron", *args, "--config-file", file]
        return subprocess.run(argv, capture_output=True, text=True, timeout=60)

    return deuteron


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("[DEFAULT]\nauth_strategy = noauth\nbind_host = 127.0.0.1\n", "run `deuteron db upgrade`"),
        ("[DEFAULT]\nbind_host = 127.0.0.1\n", "[keystone_authtoken] auth_type: is required"),
        ("[DEFAULT]\nauth_strategy = noauth\nbind_host = 192.0.2.1\n", "conf: [DEFAULT] bind_host"),
        ("[DEFAULT]\nauth_strategy = noauth\nlog_file = /no/log\n", "conf: [DEFAULT] log_file"),
        ("[DEFAULT]\napi_workers = many\n", "neutron.conf: [DEFAULT] api_workers: 'many'"),
    ],
)
def test_serve_says_in_one_line_why_it_does_not_start(deuteron, config, complaint):
    done = deuteron("serve", config=config)
    assert done.returncode == 1
    assert complaint in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["gateways", "rebalance", "--dry"], "unrecognized arguments: --dry"),
        (["dev", "--port=70000"], "70000 is not a number from 1 to 65535"),
        (["doctor", f"--config-dir=/{'x' * 300}"], "x: File name too long"),
    ],
)
def test_a_bad_argument_is_named(deuteron, args, complaint):
    done = deuteron(*args)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].endswith(complaint)


def workers(server):
    done = subprocess.run(["pgrep", "-P", str(server.process.pid)], capture_output=True, text=True)
    return set(map(int, done.stdout.split()))


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.mark.warns("starting another", "not advertised: vpnaas")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_are_replaced_and_end_with_their_supervisor(own_lab, ending):
    own_lab.start_server({"DEFAULT": {"api_workers": 3, "service_plugins": "vpnaas"}})
    server = own_lab.server
    assert "not advertised: vpnaas" in server.log.read_text()
    victim = min(wait_for("four workers", lambda: len(found := workers(server)) == 4 and found))
    os.kill(victim, signal.SIGKILL)
    wait_for("a new worker", lambda: len(workers(server) - {victim}) == 4)
    server.signal(signal.SIGHUP)
    own_lab.api.create("networks")
    assert_in_sync(own_lab)
    pids = workers(server)
    server.process.send_signal(ending)
    assert server.process.wait(15) == (0 if ending == signal.SIGTERM else -ending)
    wait_for("the workers to end", lambda: not any(map(is_running, pids)))


def test_tables_are_made_without_proc(tmp_path):
    """As in an image that is being built."""
    (tmp_path / "neutron.conf").write_text(f"[database]\nconnection = sqlite:///{tmp_path}/db\n")
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-ec", 'mount -t tmpfs - /proc; "$@"']
    command = [sys.executable, "-m", "deuteron", "db", "upgrade"]
    subprocess.run([*hidden, "sh", *command, f"--config-file={tmp_path}/neutron.conf"], check=True)
    assert (tmp_path / "db").stat().st_size > 0


def test_the_queue_manager_finds_the_lock_path(tmp_path):
    """oslo.messaging reads it from oslo.config's global options, in a process of their own."""
    (tmp_path / "neutron.conf").write_text(
        f"[DEFAULT]\nauth_strategy = noauth\ntransport_url = fake://\n"
        f"[database]\nconnection = sqlite:///{tmp_path}/db\n"
        f"[ml2]\nmechanism_drivers = ovn,sriovnicswitch\n"
        f"[oslo_messaging_rabbit]\nuse_queue_manager = true\n"
        f"[oslo_concurrency]\nlock_path = {tmp_path}/locks\n"
    )
    script = (
        "import pathlib, oslo_concurrency.lockutils as locks, deuteron.settings as settings\n"
        "settings.read_settings([pathlib.Path('neutron.conf')])\n"
        "with locks.lock('queues', external=True): pass"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [path.name for path in (tmp_path / "locks").iterdir()] == ["queues"]
