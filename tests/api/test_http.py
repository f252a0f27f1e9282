"""What happens around every route: ids, browsers, proxies, and clients that misbehave."""

import contextlib
import http.client
import json
import re
import select
import socket
import uuid

import pytest

from deuteron.core.api.protocol import MAX_HEAD_SIZE, MAX_URL_LENGTH
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from harness.watch import watched

ORIGIN = "https://dashboard.example"
PROXIED = {
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "cloud.example, inner",
    "X-Forwarded-Prefix": "/networking/",
}
POST = b"POST /v2.0/networks HTTP/1.1\r\nHost: a\r\n"


@pytest.fixture(scope="module")
def fronted(request):
    with Lab() as lab, watched(lab, request):
        lab.start_server(
            {
                "cors": {"allowed_origin": ORIGIN},
                "oslo_middleware": {"enable_proxy_headers_parsing": True},
                "deuteron": {"client_timeout": 0.5},
            }
        )
        yield lab


def connect(lab):
    return socket.create_connection(("127.0.0.1", lab.server.port), timeout=30)


def error_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    assert json.loads(response.read())["NeutronError"]["message"]
    with contextlib.suppress(ConnectionResetError):
        assert connection.recv(1) == b""
    return response.status


def test_each_reply_has_an_id_that_the_log_joins_to_the_callers(lab):
    callers = f"req-{uuid.uuid4()}"
    replies = [
        lab.api.request("GET", path, headers={"X-OpenStack-Request-ID": callers})
        for path in ("extensions", "nothing")
    ]
    ids = {reply.headers["X-OpenStack-Request-ID"] for reply in replies} - {callers}
    assert len(ids) == 2
    for id_ in ids:
        assert re.fullmatch("req-[0-9a-f-]{36}", id_)
        wait_for("the log", lambda id_=id_: f"{callers} {id_}" in lab.server.log.read_text())


def test_only_a_listed_origin_may_read_replies(lab, fronted):
    def allowed(server, origin, path="networks"):
        headers = server.api.request("GET", path, headers={"Origin": origin}).headers
        return headers["Access-Control-Allow-Origin"]

    assert allowed(fronted, ORIGIN) == allowed(fronted, ORIGIN, "nothing") == ORIGIN
    assert allowed(fronted, f"{ORIGIN}.other") is allowed(lab, ORIGIN) is None


@pytest.mark.parametrize(
    ("method", "header", "allowed"),
    [("POST", "x-auth-token", ORIGIN), ("TRACE", "x-auth-token", None), ("POST", "x-odd", None)],
)
def test_a_preflight_allows_the_listed_methods_and_headers(fronted, method, header, allowed):
    asked = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": header}
    reply = fronted.api.request("OPTIONS", "networks", headers={"Origin": ORIGIN, **asked})
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, allowed)
    assert reply.headers["Access-Control-Allow-Methods"] == (allowed and method)


def test_links_follow_a_proxys_headers_only_where_they_are_trusted(lab, fronted):
    def root(server, headers):
        return server.api.request("GET", "/", headers=headers).body["versions"][0]["links"][0][
            "href"
        ]

    assert root(lab, PROXIED) == f"http://127.0.0.1:{lab.server.port}/v2.0/"
    assert root(fronted, PROXIED) == "https://cloud.example/networking/v2.0/"
    assert root(fronted, {"Forwarded": "proto=https;host=b.example"}) == "https://b.example/v2.0/"
    page = fronted.api.request("GET", "networks?limit=1", headers=PROXIED).body
    assert page["networks_links"][0]["href"].startswith("https://cloud.example/networking/v2.0/net")


@pytest.mark.parametrize(
    "name", ["Host", "Forwarded", "X-Forwarded-Host", "X-Project-Id", "Origin"]
)
def test_no_header_fails_the_server(fronted, name):
    for value in ("", "a:b", "[::1", "a:" + "9" * 5000, '"', "host=;proto", "\xff"):
        assert fronted.api.request("GET", "networks?limit=1", headers={name: value}).status < 500


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET /" + b"a" * MAX_URL_LENGTH + b" HTTP/1.1\r\n\r\n", 414),
        (POST + b"X-Long: " + b"a" * MAX_HEAD_SIZE, 431),
        (POST + b"X-Many: a\r\n" * (MAX_HEAD_SIZE // 10), 431),
        (b"", 408),
        (POST, 408),
        (POST + b"Content-Length: 20\r\n\r\n{", 408),
    ],
    ids=["url", "header", "headers", "silence", "half a head", "half a body"],
)
def test_a_request_beyond_a_limit_ends_its_connection(fronted, sent, status):
    with connect(fronted) as connection:
        connection.sendall(sent)
        assert error_on(connection) == status


def test_clients_that_trickle_are_cut_off_and_hold_up_nobody(fronted):
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(connect(fronted)) for _ in range(50)]
        for connection in slow:
            connection.sendall(POST + b"X-Slow: ")
        assert fronted.api.request("GET", "networks").status == 200
        while not select.select(slow[:1], [], [], 0.05)[0]:
            slow[0].sendall(b"a")
        assert {error_on(connection) for connection in slow} == {408}
