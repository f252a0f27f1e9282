import signal
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

pytestmark = pytest.mark.timeout(600)

GUARD = {"X-Deuteron-Console": "1"}


def test_the_cookie_counts_only_for_the_consoles_own_requests(cloud):
    cookie = {"Cookie": f"deuteron_console={cloud.keystone.admin_token}"}
    dry_run, drain = {"dry_run": True}, "/console/v2.0/hosts/gateway-1/drain"
    with cloud.client() as client:
        for method, path, body, headers, status in (
            ("PUT", drain, dry_run, GUARD, 200),
            ("PUT", drain, dry_run, {}, 403),
            ("PUT", drain, dry_run, {**GUARD, "Sec-Fetch-Site": "same-site"}, 403),
            ("OPTIONS", drain, None, {}, 403),
            ("PUT", drain.removeprefix("/console"), dry_run, GUARD, 401),
            ("POST", "/console/v2.0/networks", {"network": {}}, GUARD, 403),
            ("GET", "/console/v2.0/auto-allocated-topology/any", None, GUARD, 403),
            ("GET", "/console/v2.0/auto_allocated_topology/any", None, GUARD, 403),
            ("POST", "/console/session", {"user": "x" * 20_000}, GUARD, 413),
            ("POST", "/console/session", {"user": "admin", "password": "x"}, {}, 403),
            ("POST", "/console/session", {"user": 5}, GUARD, 400),
            ("GET", "/console/static/../files.py", None, {}, 404),
            ("GET", "/console", None, {}, 308),
        ):
            reply = client.request(method, path, body, {**cookie, **headers})
            assert reply.status == status, (method, path, headers, reply.body)
        assert client.request("GET", "/console/v2.0/boots", None, GUARD).status == 401
        policy = client.request("GET", "/console/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_sign_ins_that_wait_for_keystone_are_bounded_for_each_address(cloud):
    def sign_in(invented):
        headers = {**GUARD, "X-Forwarded-For": f"198.51.100.{invented}, 192.0.2.1"}
        with cloud.client() as client:
            return client.request(
                "POST", "/console/session", {"user": "x", "password": ""}, headers
            )

    cloud.keystone.signal(signal.SIGSTOP)
    with ThreadPoolExecutor(19) as pool:
        try:
            # Two are with Keystone, and 16 wait.
            replies = [pool.submit(sign_in, number) for number in range(19)]
            refused = next(as_completed(replies, 20)).result()
        finally:
            cloud.keystone.signal(signal.SIGCONT)
    assert refused.status == 503
    assert refused.headers["Retry-After"]
    assert sorted(reply.result().status for reply in replies) == [401] * 18 + [503]


def test_a_members_trace_names_no_place_of_another_project(cloud):
    (address,) = cloud.lab.api.get("floatingips", port_id=cloud.id_of("web-1"))
    asked = {"source": "worker-1", "target": address["floating_ip_address"]}
    own = {cloud.id_of("worker-1"), cloud.id_of("edge", "routers", "analytics")}
    with cloud.client("analytics") as member:
        assert {step["resource_id"] for step in member.create("traces", asked)["steps"]} <= {
            *own,
            None,
        }
        assert member.get("topology", around=cloud.id_of("web-1"))["nodes"] == []
    steps = cloud.lab.api.create("traces", asked)["steps"]
    assert {*own, cloud.id_of("web-1")} <= {step["resource_id"] for step in steps}
