"""A real Keystone on loopback, and short ways to make its users and tokens."""

import base64
import os
import secrets
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import Daemon, LabError
from deuteron.lab.server import free_port, write_config

TOOLS = Path(__file__).parents[1] / ".tools"
REGION = "RegionOne"


class User(NamedTuple):
    id: str
    name: str
    project_id: str


class Keystone:
    """All of its users have the same password."""

    def __enter__(self):
        python = TOOLS / "keystone/bin/python"
        if not python.exists():
            raise LabError("Keystone is missing: run scripts/setup --dev")
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"http://127.0.0.1:{self.port}/v3"
        with ExitStack() as stack:
            self.home = Path(stack.enter_context(tempfile.TemporaryDirectory("", "keystone-")))
            self._configure()
            # -P keeps this file from being imported in place of the package `keystone`.
            program = [python, "-P", Path(__file__).with_name("keystone_server.py")]
            self._daemon = Daemon(
                [*program, self.home, self.port, self.password],
                self.home / "keystone.log",
                {"XDG_CACHE_HOME": str(self.home)},
            )
            stack.callback(self.stop)
            self.start()
            self._populate()
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def stop(self):
        self._daemon.kill()

    def start(self):
        if self._daemon.process.poll() is not None:
            self._daemon.start()
        self._daemon.wait_until("Keystone", self._answers, timeout=120)

    def signal(self, number):
        self._daemon.signal(number)

    def authtoken(self):
        """The `[keystone_authtoken]` section of a service that trusts this Keystone."""
        return {
            "auth_type": "password",
            "auth_url": self.url,
            "www_authenticate_uri": self.url,
            "username": self.service_user.name,
            "password": self.password,
            "project_id": self.service_user.project_id,
            "user_domain_id": "default",
        }

    def request(self, method, path, body=None, headers=None):
        """As the admin, unless the headers say otherwise."""
        return self._send(method, path, body, {"X-Auth-Token": self.admin_token, **(headers or {})})

    def create(self, path, headers=None, **values):
        name = path.rpartition("/")[2][:-1]
        return self.request("POST", path, {name: values}, headers).body[name]

    def user(self, *roles, project_id=None):
        """A new user with these roles, by default in a new project."""
        name = secrets.token_hex(8)
        project_id = project_id or self.create("projects", name=name)["id"]
        user = User(self.create("users", name=name, password=self.password)["id"], name, project_id)
        for role in roles:
            self.grant(user, role, f"projects/{project_id}")
        return user

    def grant(self, user, role, target):
        self.request("PUT", f"{target}/users/{user.id}/roles/{self._roles[role]}")

    def token(self, user, scope=None):
        scope = scope or {"project": {"id": user.project_id}}
        return self.log_in("password", {"user": {"id": user.id, "password": self.password}}, scope)

    def log_in(self, method, proof, scope=None):
        auth = {"identity": {"methods": [method], method: proof}}
        body = {"auth": {**auth, "scope": scope} if scope else auth}
        return self._send("POST", "auth/tokens", body).headers["X-Subject-Token"]

    def validations(self):
        # Keystone logs a request after its reply, and before it takes the next.
        self.request("GET", "roles")
        return (self.home / "keystone.log").read_text().count('"GET /v3/auth/tokens')

    def list_networking_api(self, port):
        self.list_endpoint(self._service_id, "public", f"http://127.0.0.1:{port}")

    def list_endpoint(self, service_id, interface, url):
        where = {"interface": interface, "region_id": REGION, "url": url}
        return self.create("endpoints", service_id=service_id, **where)

    def _send(self, method, path, body=None, headers=None):
        with closing(ApiClient(self.port)) as client:
            reply = client.request(method, f"/v3/{path}", body, headers)
        if reply.status >= 300:
            raise LabError(f"Keystone refused {method} {path}: {reply.status} {reply.body}")
        return reply

    def _answers(self):
        try:
            return self._send("GET", "")
        except ConnectionError:
            return False

    def _configure(self):
        keys = self.home / "keys"
        keys.mkdir(mode=0o700)
        for name in "01":
            (keys / name).write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
        config = {
            "DEFAULT": {"use_stderr": True},
            "database": {
                "connection": f"sqlite:///{self.home}/keystone.sqlite",
                "sqlite_synchronous": False,
            },
            "cache": {"enabled": True, "backend": "dogpile.cache.memory_pickle"},
            "identity": {"password_hash_rounds": 4},
            "token": {"expiration": 4 * 3600},
            **{
                section: {"key_repository": keys}
                for section in ("fernet_tokens", "fernet_receipts", "credential")
            },
        }
        write_config(self.home / "keystone.conf", config)

    def _populate(self):
        admin = {"name": "admin", "domain": {"id": "default"}}
        proof = {"user": {**admin, "password": self.password}}
        self.admin_token = self.log_in("password", proof, {"project": admin})
        roles = self.request("GET", "roles").body["roles"]
        self._roles = {role["name"]: role["id"] for role in roles}
        self._service_id = self.create("services", name="deuteron", type="network")["id"]
        self.service_user = self.user("service")
