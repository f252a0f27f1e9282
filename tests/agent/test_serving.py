import contextlib
import os
import signal
import socket
import ssl

import pytest

from deuteron.lab.processes import run, wait_for
from tests.agent.support import (
    HOSTNAME,
    IPV6_RATE_LIMIT,
    ask,
    inside,
    logged,
    metric,
    name_of,
    processes,
    send,
    status_from,
)

PASSWORD = "/openstack/latest/password"
GET = f"GET {HOSTNAME} HTTP/1.1\r\nHost: a\r\n\r\n".encode()
POST = f"POST {PASSWORD} HTTP/1.1\r\nHost: a\r\n".encode()


@pytest.fixture
def guest(project, boot, either_host):
    guest = boot(project.network("10.0.0.0/24"), either_host)
    name_of(guest)
    return guest


@pytest.mark.warns("Nova's metadata API")
def test_requests_and_replies_pass_as_they_are(lab, guest):
    assert ask(guest, f"{HOSTNAME}?a=%2F+b&c") == (200, b"vm")
    assert guest.server.requests[-1].target == f"{HOSTNAME}?a=%2F+b&c"
    assert ask(guest, f"http://elsewhere.invalid{HOSTNAME}") == (200, b"vm")
    assert ask(guest, PASSWORD, "POST", body=iter([b"in ", b"chunks"]))[0] == 200
    assert ask(guest, PASSWORD) == (200, b"in chunks")
    assert len({request.client_port for request in list(guest.server.requests)[-4:]}) == 1
    with guest.connect_to_metadata() as connection:
        connection.sendall(GET)
        connection.shutdown(socket.SHUT_WR)
        assert status_from(connection) == 200

    guest.server.user_data = bytes(5 * 1024 * 1024)
    assert ask(guest, "/openstack/latest/user_data") == (502, b"")
    passed_on = {status: status for status in (400, 403, 404, 409, 500, 502, 503, 504)}
    try:
        for lab.nova.outage, status in {**passed_on, 302: 500, 401: 500}.items():
            assert ask(guest)[0] == status
    finally:
        lab.nova.outage = None


def test_bad_requests_are_refused_and_never_reach_nova(guest):
    guest.server.requests.clear()
    refusals = [
        (b"\x00\xff nonsense\r\n\r\n", 400),
        (b"GET /caf\xe9 HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (b"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (b"CONNECT a:80 HTTP/1.1\r\nHost: a:80\r\n\r\n", 400),
        (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (POST + b"".join(b"H%d: a\r\n" % n for n in range(200)) + b"\r\n", 400),
        (POST + b"Transfer-Encoding: chunked\r\n\r\nnonsense\r\n", 400),
        (POST + b"Content-Length: 70000\r\n\r\n" + bytes(70000), 413),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n11170\r\n" + bytes(70000) + b"\r\n", 413),
    ]
    assert [send(guest, request) for request, _ in refusals] == [status for _, status in refusals]
    assert not guest.server.requests


@pytest.mark.warns("too many", "has not answered")
def test_a_greedy_guest_and_a_slow_nova_starve_nobody(project, boot, either_host):
    network = project.network("10.0.0.0/24")
    greedy, modest = boot(network, either_host, "greedy"), boot(network, either_host, "modest")
    name_of(modest)
    greedy.server.is_responsive.clear()
    with contextlib.ExitStack() as stack:
        stack.callback(greedy.server.is_responsive.set)
        held = [stack.enter_context(greedy.connect_to_metadata()) for _ in range(4)]
        for connection, data in zip(
            held, [GET, b"", GET[:10], POST + b"Content-Length: 9\r\n\r\nabc"], strict=True
        ):
            connection.sendall(data)
        with pytest.raises(ConnectionError):
            ask(greedy)
        assert ask(modest) == (200, b"modest")
        slow_nova, *slow_guest = map(status_from, held)
        assert slow_nova == 504
        assert set(slow_guest) <= {None, 408}
    assert name_of(greedy) == "greedy"


@pytest.mark.warns("ended with -9")
def test_what_reads_guests_bytes_has_no_privileges_and_is_replaced(lab, guest):
    host = guest.host
    readers = {"proxy": "deuteron.agent.proxy"}
    if host.frontend == "haproxy":
        readers["haproxy"] = guest.port["network_id"]
    for program, word in readers.items():
        (folder,) = processes(host, word)
        status = dict(line.split(":\t") for line in (folder / "status").read_text().splitlines())
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        # In a lab without root, haproxy has no other user to become.
        assert int(status["CapEff"], 16) == 0 or (program == "haproxy" and os.geteuid())
        before = metric(host, "restarts_total", program=program)
        os.kill(int(folder.name), signal.SIGKILL)
        # The socket outlives its reader, so not even this request fails.
        assert ask(guest) == (200, b"vm")
        assert metric(host, "restarts_total", program=program) == before + 1


@pytest.mark.warns("too many requests")
def test_neutrons_rate_limit_holds_for_each_guest(project, boot, either_host):
    network = project.network("10.0.0.0/24", "2001:db8::/64")
    eager, other = boot(network, either_host), boot(network, either_host)
    name_of(other, 6)
    statuses = []
    with contextlib.closing(eager.metadata_client(6)) as client:
        for _ in range(IPV6_RATE_LIMIT + 1):
            client.request("GET", HOSTNAME)
            with client.getresponse() as response:
                response.read()
                statuses.append(response.status)
    assert statuses == [200] * IPV6_RATE_LIMIT + [429]
    assert ask(other, ip_version=6)[0] == ask(eager, ip_version=4)[0] == 200
    wait_for("the count", lambda: metric(either_host, "requests_total", status="429") == 1)


@pytest.mark.warns("cannot be reached")
def test_nova_and_the_agent_check_each_others_certificates(
    lab, project, boot, host, configure, tmp_path
):
    def certificate(name):
        key, cert = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        kind = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"
        subject = "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost"
        run(["openssl", "req", "-x509", *kind, *subject, "-keyout", key, "-out", cert])
        return cert, key

    nova, agent = certificate("nova"), certificate("agent")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=agent[0])
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(*nova)
    listener = host.namespace.socket()
    listener.bind(("127.0.0.1", 0))
    options = {
        "nova_metadata_protocol": "https",
        "nova_metadata_host": "localhost",
        "nova_metadata_port": listener.getsockname()[1],
        "nova_client_cert": agent[0],
        "nova_client_priv_key": agent[1],
    }
    lab.nova.serve_on(listener, tls)
    configure(host, {"DEFAULT": {**options, "auth_ca_cert": nova[0]}})
    guest = boot(project.network("10.0.0.0/24"), host)
    assert name_of(guest) == "vm"
    configure(host, {"DEFAULT": {**options, "auth_ca_cert": agent[0]}})
    wait_for("a 503", lambda: "503" in guest.fetch_metadata(HOSTNAME).stderr)
    logged(host, "CERTIFICATE_VERIFY_FAILED")


def test_the_socket_answers_a_health_probe_with_either_front_end(either_host):
    path = f"/proc/{either_host.namespace.pid}/root/run/agent/metadata_proxy"

    def probe():
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(path)
            connection.sendall(GET)
            return status_from(connection)

    assert wait_for("the socket", probe) in (400, 404)


@pytest.mark.warns("shared secrets do not match")
def test_a_wrong_secret_is_named(project, boot, host, configure):
    configure(host, {"DEFAULT": {"metadata_proxy_shared_secret": "not Nova's"}})
    guest = boot(project.network("10.0.0.0/24"), host)
    wait_for("a 403", lambda: "403" in guest.fetch_metadata(HOSTNAME).stderr)
    logged(host, "shared secrets do not match")


def test_the_proxys_account_socket_and_backlog_can_be_chosen(lab, project, boot, configure):
    host, network = lab.hosts[1], project.network("10.0.0.0/24")
    options = {"metadata_proxy_socket": "/run/other/socket", "metadata_backlog": 77}
    # A lab without root has only one other user.
    account = {} if os.geteuid() else {"metadata_proxy_user": "daemon", "metadata_proxy_group": 3}
    configure(host, {"DEFAULT": {**options, **account}})
    assert name_of(boot(network, host)) == "vm"
    listening = host.namespace.run("ss", "-Hlx", "src", "/run/other/socket")
    on_port_80 = inside(host, network, "ss", "-Hlt4", "sport = 80")
    assert (listening.split()[3], on_port_80.split()[2]) == ("77", "77")
    if account:
        (proxy,) = processes(host, "deuteron.agent.proxy")
        assert "Uid:\t1\t1\t1\t1\nGid:\t3\t3\t3\t3\n" in (proxy / "status").read_text()
