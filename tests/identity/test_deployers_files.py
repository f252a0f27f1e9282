"""Files as deployment tools write them, on an install without the development group."""

import json
import socket
import sys
import uuid

import pytest

from deuteron.lab.processes import Daemon, wait_for
from deuteron.lab.server import free_port, merged
from harness.certificates import certificate
from harness.chassis import FakeChassis
from harness.command import deuteron_json
from harness.stand_in import StandIn
from tests.identity.calls import new_network, send
from tests.identity.test_application_credentials import token_of_a_credential

PASTE = """
[composite:neutron]
use = egg:Paste#urlmap
/v2.0: api
/healthcheck: healthcheck

[composite:api]
use = call:neutron.auth:pipeline_factory
noauth = never_used app
keystone = request_id authtoken audit throttle app

[filter:request_id]
paste.filter_factory = oslo_middleware:RequestId.factory
[filter:authtoken]
paste.filter_factory = keystonemiddleware.auth_token:filter_factory
[filter:audit]
paste.filter_factory = keystonemiddleware.audit:filter_factory
audit_map_file = %(here)s/audit_map.conf
[filter:throttle]
use = egg:rate-limit-middleware#rate-limit
[app:app]
paste.app_factory = neutron.api.v2.router:APIRouter.factory
[app:healthcheck]
paste.app_factory = oslo_middleware:Healthcheck.app_factory
backends = disable_by_file
disable_by_file_path = %(here)s/closed
"""
AUDIT_MAP = """
[DEFAULT]
target_endpoint_type = network
[path_keywords]
networks = network
[service_endpoints]
network = service/network
"""


def start(lab, keystone, program, *overrides):
    config = {"DEFAULT": {"auth_strategy": "keystone"}, "keystone_authtoken": keystone.authtoken()}
    lab.start_server(merged(config, *overrides), program=program)


def memcached(lab, *options):
    port = free_port()
    argv = ["memcached", "--listen=127.0.0.1", f"--port={port}", "--user=root", *options]
    daemon = Daemon(argv, lab.home / "memcached.log")
    lab.stack.callback(daemon.kill)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    daemon.wait_until("memcached", is_listening)
    return f"127.0.0.1:{port}"


def encrypted(lab):
    protection = {"memcache_security_strategy": "ENCRYPT", "memcache_secret_key": "secret"}
    options = {"memcached_servers": memcached(lab), "service_token_roles_required": True}
    return {"keystone_authtoken": {**options, **protection}}


def over_tls(lab):
    key, cert = certificate(lab.home, "memcached")
    files = f"ssl_chain_cert={cert},ssl_key={key},ssl_ca_cert={cert},ssl_verify_mode=2"
    options = {
        "memcached_servers": memcached(lab, "--enable-ssl", f"--extended={files}"),
        "memcache_tls_enabled": True,
        "memcache_tls_keyfile": key,
        **dict.fromkeys(("memcache_tls_certfile", "memcache_tls_cafile"), cert),
    }
    return {"keystone_authtoken": options}


def through_oslo_cache(lab):
    cache = {"enabled": True, "backend": "dogpile.cache.pymemcache"}
    return {
        "keystone_authtoken": {"use_oslo_cache": True},
        "cache": {**cache, "memcache_servers": memcached(lab)},
    }


@pytest.mark.parametrize("cache", [encrypted, over_tls, through_oslo_cache])
def test_with_memcached_a_restarted_server_need_not_ask_again(own_lab, keystone, installed, cache):
    start(own_lab, keystone, installed, cache(own_lab))
    token = keystone.token(keystone.user("member"))
    before = keystone.validations()
    assert send(own_lab, token).status == 200
    own_lab.server.kill()
    own_lab.server.start()
    assert send(own_lab, token).status == 200
    assert keystone.validations() == before + 1
    assert "Ignored" not in own_lab.server.log.read_text()


@pytest.mark.warns(r"\[filter:throttle\] is not supported", "not advertised: sfc")
@pytest.mark.warns("Quorum queues", "Skipping service", "py.warnings")
def test_the_filters_of_api_paste_are_honoured_or_named(own_lab, keystone, installed):
    lab = own_lab
    (lab.home / "api-paste.ini").write_text(PASTE)
    (lab.home / "audit_map.conf").write_text(AUDIT_MAP)
    options = {
        "DEFAULT": {"service_plugins": "ovn-router,sfc"},
        "audit_middleware_notifications": {"driver": "log"},
    }
    start(lab, keystone, installed, options)
    user = keystone.user("member")
    token = keystone.token(user)
    request_id = new_network(lab, token).headers["X-OpenStack-Request-ID"]

    def events():
        lines = lab.server.log.read_text().splitlines()
        found = [json.loads(line[line.index("{") :]) for line in lines if "audit.http" in line]
        return len(found) == 2 and [each["payload"] for each in found]

    asked, answered = wait_for("two audit events", events)
    assert (asked["outcome"], answered["outcome"]) == ("pending", "success")
    assert (answered["action"], answered["reason"]["reasonCode"]) == ("create", "201")
    assert answered["initiator"].items() >= {"id": user.id, "request_id": request_id}.items()
    log = lab.server.log.read_text()
    assert f"user {user.id} project {user.project_id} client 127.0.0.1" in log
    assert "[filter:throttle] is not supported" in log
    assert token not in log

    (lab.home / "closed").touch()
    assert lab.api.request("GET", "/healthcheck").status == 503
    (finding,) = (c for c in deuteron_json(lab, "doctor")["checks"] if c["name"] == "plug-ins")
    assert (finding["state"], finding["cause"]) == ("warning", "plugin_missing")


def test_nova_is_found_at_the_chosen_interface(own_lab, keystone, installed):
    heard = []

    class Nova(StandIn):
        def respond(self, request):
            if request.method == "GET":
                return 404, {}
            heard.append("/".join(request.steps))
            return 200, {"events": [{**event, "code": 200} for event in request.body["events"]]}

    nova = own_lab.stack.enter_context(Nova())
    service = keystone.create("services", name="nova", type="compute")["id"]
    own_lab.stack.callback(keystone.request, "DELETE", f"services/{service}")
    for interface in ("public", "internal"):
        keystone.list_endpoint(service, interface, f"{nova.url}/{interface}/v2.1")
    section = {**keystone.authtoken(), "endpoint": "", "token": "", "interface": "internal"}
    start(own_lab, keystone, installed, {"nova": section})
    host = FakeChassis(own_lab.ovn, own_lab.central.sb.remote)
    token = keystone.admin_token
    port = {"network_id": new_network(own_lab, token).body["network"]["id"]}
    port |= {
        "binding:host_id": host.host,
        "device_owner": "compute:nova",
        "device_id": str(uuid.uuid4()),
    }
    port_id = send(own_lab, token, "POST", "ports", {"port": port}).body["port"]["id"]
    own_lab.central.nbctl("--wait=sb", "sync")
    host.claim(port_id)
    assert set(wait_for("the event", lambda: heard)) == {"internal/v2.1/os-server-external-events"}


def test_access_rules_hold_under_a_prefix(own_lab, keystone):
    prefix = {"DEFAULT": {"network_link_prefix": "https://cloud.example/networking"}}
    start(own_lab, keystone, [sys.executable, "-m", "deuteron"], prefix)
    rules = "network GET /v2.0/networks", "network GET /networking/v2.0/ports"
    token = token_of_a_credential(keystone, keystone.user("member"), *rules)
    paths = (f"/networking/v2.0/{name}" for name in ("networks", "ports", "subnets"))
    assert [send(own_lab, token, path=path).status for path in paths] == [200, 200, 401]
