"""Launched as deployers launch Neutron: by its programs' names, and under uWSGI."""

import contextlib
import re
import signal
import socket
import sys

import pytest

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import Daemon, attempt, run, wait_for
from deuteron.lab.server import free_port, merged, write_config
from harness.command import deuteron_json


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launchers") / "a folder"
    run([sys.executable, "-m", "deuteron", "launchers", folder])
    return folder


@pytest.fixture
def etc(own_lab):
    """Neutron's two files, where its programs look for them, and the variable that says so."""
    config = merged(own_lab.config(), {"deuteron": {"monitor_port": free_port()}})
    home = own_lab.home / "etc"
    (own_lab.home / "server.log").touch()
    (home / "plugins/ml2").mkdir(parents=True)
    write_config(home / "neutron.conf", {k: v for k, v in config.items() if "ml2" not in k})
    write_config(home / "plugins/ml2/ml2_conf.ini", {k: v for k, v in config.items() if "ml2" in k})
    write_config(own_lab.home / "deuteron.conf", config)
    own_lab.port, own_lab.monitor = (
        config["DEFAULT"]["bind_port"],
        config["deuteron"]["monitor_port"],
    )
    return {"OS_NEUTRON_CONFIG_DIR": str(home), "XDG_CACHE_HOME": str(own_lab.home)}


def start(lab, argv, env, ready):
    daemon = Daemon(argv, lab.home / f"{len([*lab.home.glob('*.out')])}.out", env)
    lab.stack.callback(daemon.kill)
    daemon.wait_until(ready, lambda: ready in daemon.log.read_text(), timeout=90)
    return daemon


def ring(lab):
    checks = deuteron_json(lab, "doctor", file=lab.home / "deuteron.conf")["checks"]
    return next(check for check in checks if check["name"] == "ring")


def status_of(port, request):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return int(connection.makefile("rb").readline().split()[1])


@pytest.mark.out_of_sync
@pytest.mark.parametrize("lazy", [True, False], ids=["lazy-apps at a mount point", "preforked"])
@pytest.mark.thorough
def test_under_uwsgi(own_lab, programs, etc, lazy):
    lab, port = own_lab, free_port()
    root, app = "", [f"--wsgi-file={programs}/neutron-api"]
    if lazy:
        root, app = "/networking", ["--lazy-apps", f"--pythonpath={programs}"]
        app += [f"--mount={root}=neutron.wsgi.api:application", "--manage-script-name"]
    options = ["--master", "--processes=2", "--enable-threads", "--die-on-term", "--need-app"]
    # This socket closes each connection, and would not say so.
    options += ["--add-header=Connection: close", "--disable-logging"]
    argv = [f"{sys.prefix}/bin/uwsgi", f"--http-socket=127.0.0.1:{port}", *options, *app]
    uwsgi = start(lab, argv, etc, "Serving through WSGI")
    # Its loops run before any request has come.
    wait_for("both workers", lambda: "2 worker(s)" in ring(lab)["text"], 60)

    with (
        contextlib.closing(ApiClient(port)) as api,
        contextlib.closing(ApiClient(lab.monitor)) as m,
    ):
        (version,) = api.get(f"{root}/")
        assert version["links"][0]["href"] == f"http://127.0.0.1:{port}{root}/v2.0/"
        network = api.create(f"{root}/v2.0/networks", name="é")
        assert network["id"] in lab.central.nbctl("ls-list")
        many = {"ports": [{"network_id": network["id"]}] * 300}
        api.call("POST", f"{root}/v2.0/ports", many)
        assert len(api.get(f"{root}/v2.0/ports")) == 301
        (link, _) = api.request("GET", f"{root}/v2.0/ports?limit=1").body["ports_links"]
        assert link["href"].startswith(f"http://127.0.0.1:{port}{root}/v2.0/ports?")
        assert api.request("GET", f"{root}/healthcheck").body == "OK"
        assert "deuteron_workers 2.0" in m.request("GET", "/metrics").body
    for request, status in (
        (b"GET /v2.0/networks?name=\xc3\xa9\xff HTTP/1.0\r\n\r\n", 200),
        (b"GET /v2.0/networks/%ff HTTP/1.0\r\n\r\n", 404),
        (b"POST /v2.0/networks HTTP/1.0\r\nContent-Length: 99\r\n\r\n{", 400),
        (b"POST /v2.0/networks HTTP/1.0\r\nContent-Length: 9999999\r\n\r\n{", 413),
    ):
        assert status_of(port, request.replace(b" /", f" {root}/".encode())) == status, request
    assert re.search("POST /v2.0/networks 201 .* client 127.0.0.1", uwsgi.log.read_text())

    uwsgi.process.send_signal(signal.SIGTERM)
    uwsgi.process.wait(30)
    assert ring(lab)["cause"] == "no_worker"
    assert " ERROR " not in uwsgi.log.read_text()


@pytest.mark.out_of_sync
@pytest.mark.thorough
def test_neutrons_programs_by_their_names_and_flags(own_lab, programs, etc):
    lab = own_lab
    files = [f"--config-file={etc['OS_NEUTRON_CONFIG_DIR']}/neutron.conf", "--config-file"]
    files.append(f"{etc['OS_NEUTRON_CONFIG_DIR']}/plugins/ml2/ml2_conf.ini")
    lab.database.unlink()
    for words in ("upgrade --expand", "upgrade --contract", "--subproject x upgrade heads"):
        run([programs / "neutron-db-manage", *words.split()], etc)
    assert "No offline" in run([programs / "neutron-db-manage", *files, "has_offline_migrations"])
    for name in ("rpc-server", "periodic-workers", "ovn-maintenance-worker"):
        start(lab, [programs / f"neutron-{name}", *files], etc, "Serving on no port")
    own_log = lab.home / "flag.log"
    server = Daemon(
        [programs / "neutron-server", *files, f"--log-file={own_log}"], lab.home / "out", etc
    )
    lab.stack.callback(server.kill)
    wait_for("five workers", lambda: "5 worker(s)" in ring(lab)["text"], 60)
    with contextlib.closing(ApiClient(lab.port)) as api:
        assert api.create("networks")["provider:network_type"] == "geneve"
    wait_for("the request's line", lambda: "POST /v2.0/networks 201" in own_log.read_text())

    stray = "neutron-00000000-0000-4000-8000-000000000000"
    lab.central.nbctl(
        "ls-add",
        stray,
        "--",
        "set",
        "Logical_Switch",
        stray,
        'external_ids:"neutron:network_name"=x',
    )
    sync = [programs / "neutron-ovn-db-sync-util", *files, "--ovn-neutron_sync_mode"]
    assert "1 differ; nothing was changed" in run([*sync, "log"], etc)
    assert "1 repaired" in run([*sync, "repair"], etc)
    assert stray not in lab.central.nbctl("ls-list")


def test_a_real_neutrons_programs_are_not_overwritten(tmp_path):
    (tmp_path / "neutron-db-manage").write_text("#!/usr/bin/python3\n")
    done = attempt([sys.executable, "-m", "deuteron", "launchers", tmp_path])
    assert "neutron-db-manage is another program's" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["neutron-db-manage"]


def test_links_and_paths_follow_a_prefix(own_lab):
    link_prefix = "https://cloud.example/networking"
    own_lab.start_server({"DEFAULT": {"network_link_prefix": link_prefix + "/"}})
    # A proxy may or may not take it off.
    for root in ("", "/networking"):
        assert own_lab.api.get(root or "/")[0]["links"][0]["href"] == f"{link_prefix}/v2.0/"
        own_lab.api.create(f"{root}/v2.0/networks")
        links = own_lab.api.request("GET", f"{root}/v2.0/networks?limit=1").body["networks_links"]
        assert links[0]["href"].startswith(f"{link_prefix}/v2.0/networks?")
    assert own_lab.api.request("GET", "/networkings/v2.0/networks").status == 404
