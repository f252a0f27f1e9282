"""What an operator sees of a running server: HTTPS, health, metrics and logs."""

import contextlib
import http.client
import json
import os
import signal
import socket
import ssl

import pytest
from prometheus_client.parser import text_string_to_metric_families

from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import Daemon, wait_for
from deuteron.lab.server import free_port
from harness import fleet
from harness import northbound as nb
from harness.certificates import certificate
from harness.chassis import FakeChassis
from harness.project import Project
from harness.sql_servers import MariaDb

SECRET = "correct-horse-battery"


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.monitor_port, lab.flag = free_port(), lab.home / "disabled"
        lab.start_server(
            {
                "DEFAULT": {
                    **{"api_workers": 2, "use_json": True, "debug": True},
                    "transport_url": f"rabbit://neutron:{SECRET}@127.0.0.1/",
                },
                "healthcheck": {"disable_by_file_path": lab.flag},
                "deuteron": {"monitor_port": lab.monitor_port},
            }
        )
        yield lab


def get(port, path):
    """On a new connection, which any worker may take."""
    with contextlib.closing(ApiClient(port)) as client:
        return client.request("GET", path)


def metric(lab, name, **labels):
    families = text_string_to_metric_families(get(lab.monitor_port, "/metrics").body)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def entries(lab):
    return [json.loads(line) for line in lab.server.log.read_text().split("\n")[:-1]]


def test_a_file_takes_a_server_out_of_its_balancer_and_it_goes_on_serving(lab):
    ports = lab.server.port, lab.monitor_port
    wait_for("readiness", lambda: get(lab.server.port, "/readiness").status == 200)
    assert [get(port, "/healthcheck")[:2] for port in ports] == [(200, "OK")] * 2
    lab.flag.touch()
    assert [get(port, "/healthcheck")[:2] for port in ports] == [(503, "DISABLED BY FILE")] * 2
    assert not get(lab.server.port, "/readiness").body["enabled"]
    assert get(lab.server.port, "/v2.0/networks").status == 200
    lab.flag.unlink()
    assert get(lab.server.port, "/healthcheck").status == 200
    assert get(lab.server.port, "/metrics").status == 404


def test_requests_are_counted_over_all_workers_and_outlive_them(lab):
    def counted():
        return metric(lab, "deuteron_request_seconds_count", route="/v2.0/routers", status="200")

    def servers():
        return [e["process"] for e in entries(lab) if e["message"].startswith("GET /v2.0/routers")]

    wait_for(
        "both to serve",
        lambda: get(lab.server.port, "/v2.0/routers") and {*servers()} - {servers()[0]},
    )
    sent = len(servers())
    assert counted() == sent
    victim = fleet.api_workers(lab.server)[0]
    os.kill(victim, signal.SIGTERM)
    wait_for("a new worker", lambda: len({*fleet.workers(lab.server)} - {victim}) == 3)
    assert counted() == sent
    wait_for("three workers", lambda: metric(lab, "deuteron_workers") == 3)


def test_metrics_follow_a_boot_a_backlog_and_a_repair(lab):
    host = FakeChassis(lab.ovn, lab.central.sb.remote)
    with Project(lab) as project:
        port = project.bound_port(project.network(), "")
        project.update(f"ports/{port['id']}", {"binding:host_id": host.host})
    lab.nova.servers[port["device_id"]].host, lab.nova.outage = host.host, 503
    host.claim(port["id"])
    wait_for("a backlog", lambda: metric(lab, "deuteron_outbox_age_seconds", peer="nova") > 0)
    assert metric(lab, "deuteron_outbox_messages", peer="nova") >= 1
    lab.nova.outage = None
    wait_for("its end", lambda: metric(lab, "deuteron_outbox_messages") == 0)
    for stage in "written", "bound", "up", "announced":
        assert metric(lab, "deuteron_boot_stage_seconds_count", stage=stage) >= 1, stage
    nb.assert_in_sync(lab)
    lab.central.nbctl("lsp-set-port-security", port["id"])
    wait_for("the repair", lambda: metric(lab, "deuteron_repairs_total", kind="port") == 1)
    assert metric(lab, "deuteron_pending_keys") == 0


def test_logs_are_json_with_request_ids_and_without_secrets(lab):
    body = {"network": {"description": SECRET, "mtu": SECRET}}
    reply = lab.api.request("POST", f"networks?token={SECRET}", body, {"X-Auth-Token": SECRET})
    request_id = reply.headers["X-OpenStack-Request-ID"]
    told = [entry["message"] for entry in entries(lab) if entry["request_id"] == request_id]
    assert told[-1].startswith("POST /v2.0/networks 400")
    log = lab.server.log.read_text()
    assert (SECRET in log, lab.nova.token in log) == (False, False)


def test_https_serves_only_clients_with_a_certificate(own_lab):
    key, cert = certificate(own_lab.home, "api")
    files = {"cert_file": cert, "key_file": key, "ca_file": cert}
    own_lab.start_server({"DEFAULT": {"use_ssl": True}, "ssl": files})
    context, port = ssl.create_default_context(cafile=cert), own_lab.server.port

    def versions():
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=60)
        with contextlib.closing(connection):
            connection.request("GET", "/")
            return json.load(connection.getresponse())["versions"]

    for call in versions, lambda: get(port, "/"):
        with pytest.raises((OSError, http.client.HTTPException)):
            call()
    context.load_cert_chain(cert, key)
    assert versions()[0]["links"][0]["href"] == f"https://127.0.0.1:{port}/v2.0/"


@pytest.mark.warns("database", "No OVN_")
@pytest.mark.thorough
def test_a_server_starts_without_its_databases_and_says_which_it_lacks(own_lab):
    lab, monitor_port = own_lab, free_port()
    links = {name: fleet.add_relay(lab, getattr(lab.central, name).remote) for name in ("nb", "sb")}

    def wait_for_lack(*names):
        def lacking():
            reply = get(lab.server.port, "/readiness")
            assert (reply.status == 200) == reply.body.pop("ready")
            return {name for name, is_up in reply.body.items() if not is_up}

        wait_for(f"a lack of {names}", lambda: lacking() == {*names})

    sql = lab.stack.enter_context(MariaDb())
    lab.start_server(
        {
            "database": {"connection": sql.new_database()},
            "ovn": {f"ovn_{name}_connection": link.remote for name, link in links.items()},
            "deuteron": {"ovn_wait": 0.2, "monitor_port": monitor_port},
        }
    )
    fleet.stop(lab.server)
    sql.stop()
    for link in links.values():
        link.cut()
    Daemon.start(lab.server)
    wait_for("the complaint", lambda: "Waiting for the database" in lab.server.log.read_text())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", lab.server.port))
    sql.start()
    wait_for("the API", lambda: lab.server.log.read_text().count("Serving on") == 2)
    wait_for_lack("nb", "sb")
    assert PENDING_HEADER in lab.api.request("POST", "networks", {"network": {}}).headers
    lab.monitor_port = monitor_port
    assert metric(lab, "deuteron_pending_keys") > 0 < metric(lab, "deuteron_pending_age_seconds")
    links["nb"].mend()
    wait_for_lack("sb")
    assert lab.api.request("GET", "agents").status == 503
    links["sb"].mend()
    wait_for_lack()
    sql.stop()
    wait_for_lack("sql")
    assert get(lab.server.port, "/healthcheck").status == 200
    sql.start()
    wait_for_lack()
