"""`http:` and `https:` checks, against a policy server of the test's own."""

import contextlib
import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from deuteron.lab.processes import wait_for
from harness.certificates import certificate
from harness.project import Project, refusal

RULES = """
"update_port:fixed_ips": "rule:admin_only or (role:member and {url}/update/%(name)s)"
"delete_port": "not {url}/is-protected"
"create_port": "role:member and {url}/create"
"get_network": "rule:owner and {url}/see"
"get_network:description": "{url}/see-description"
"""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        asked = {"path": self.path, **{name: json.loads(text) for name, text in parse_qsl(form)}}
        self.server.asked.append(asked)
        self.server.may_answer.wait(60)
        # A resource's name lists the checks that say yes to it.
        says_yes = self.path.split("/")[1] in asked["target"]["name"].split()
        with contextlib.suppress(OSError):
            self.send_response(200 if says_yes else 403)
            self.end_headers()
            self.wfile.write(str(says_yes).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def policy_server(own_lab):
    key, cert = certificate(own_lab.home, "policy")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(cert, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked, server.may_answer = [], threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        (own_lab.home / "policy.yaml").write_text(RULES.format(url=url))
        options = {"remote_ssl_verify_server_crt": True, "remote_ssl_ca_crt_file": cert}
        own_lab.start_server({"oslo_policy": {**options, "remote_timeout": 5}})
        yield server
        server.may_answer.set()
        server.shutdown()


def test_a_policy_server_decides_on_writes_and_reads(own_lab, policy_server):
    with Project(own_lab, roles="member,reader") as member:
        network = member.network("10.0.0.0/24", name="see", description="hidden")
        member.create("networks", name="unseen")
        assert member.get("networks", fields=["name", "description"]) == [{"name": "see"}]
        assert "description" not in member.get(f"networks/{network['id']}")

        assert refusal(member.port, network, name="no").status == 403
        many = [{"network_id": network["id"], "name": f"create {n}"} for n in range(30)]
        port, *_ = member.call("POST", "ports", {"ports": many})
        path, change = f"ports/{port['id']}", {"fixed_ips": [{"ip_address": "10.0.0.99"}]}
        assert refusal(member.update, path, change).status == 403
        assert member.update(path, change, name="update ../?x")["name"] == "update ../?x"
        asked = policy_server.asked[-1]
        assert asked["path"] == "/update/update%20%2E%2E%2F%3Fx"
        assert asked["target"].items() >= {"id": port["id"], **change}.items()
        assert sorted(asked["target"]["attributes_to_update"]) == ["fixed_ips", "name"]
        assert asked["credentials"]["project_id"] == member.id

        # Nobody is asked where the rest of the rule decides.
        own_lab.api.update(path, change, name="is-protected")
        assert policy_server.asked[-1] is asked
        assert refusal(member.delete, path).status == 403


@pytest.mark.warns("policy check at .* has not answered in 5 s")
def test_a_silent_policy_server_holds_no_lock_and_denies(own_lab, policy_server):
    with Project(own_lab, roles="member,reader") as member, ThreadPoolExecutor() as pool:
        port = member.port(member.network(name="see"), name="create")
        policy_server.may_answer.clear()
        deletion = pool.submit(member.request, "DELETE", f"ports/{port['id']}")
        wait_for("the question", lambda: policy_server.asked[-1]["path"] == "/is-protected")
        own_lab.api.update(f"ports/{port['id']}", description="meanwhile")
        assert not deletion.done()
        assert deletion.result().status == 403
        assert own_lab.api.get(f"ports/{port['id']}")["description"] == "meanwhile"
