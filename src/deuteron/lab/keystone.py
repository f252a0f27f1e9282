"""A real Keystone on loopback, from a Python environment of its own."""

import base64
import os
import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from deuteron.lab.client import ApiClient, Json, Reply
from deuteron.lab.processes import Daemon, LabError
from deuteron.lab.server import Config, free_port, write_config

REGION = "RegionOne"

_TOKEN_LIFETIME = 30 * 24 * 3600

Headers = Mapping[str, str] | None


class User(NamedTuple):
    id: str
    name: str
    project_id: str


class Keystone:
    """The users that it makes have the admin's password, which is new at each start."""

    def __init__(self, stack: ExitStack, environment: Path, home: Path) -> None:
        python = environment.absolute() / "bin/python"
        if not python.exists():
            raise LabError(
                f"{environment} has no Keystone; `scripts/setup --keystone` installs one"
            )
        self.home, self.port, self.password = home, free_port(), secrets.token_hex(8)
        self.url = f"http://127.0.0.1:{self.port}/v3"
        self._configure()
        # -P keeps this file from being imported in place of the package `keystone`.
        program = [str(python), "-P", str(Path(__file__).with_name("keystone_server.py"))]
        self._daemon = Daemon(
            [*program, str(home), str(self.port), self.password],
            home / "keystone.log",
            {"XDG_CACHE_HOME": str(home)},
        )
        stack.callback(self.stop)
        self.start()
        self._populate()

    def stop(self) -> None:
        self._daemon.kill()

    def start(self) -> None:
        if self._daemon.process.poll() is not None:
            self._daemon.start()
        self._daemon.wait_until("Keystone", self._answers, timeout=120)

    def authtoken(self) -> dict[str, object]:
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

    def request(self, method: str, path: str, body: Any = None, headers: Headers = None) -> Reply:
        """As the admin, unless the headers say otherwise."""
        return self._send(method, path, body, {"X-Auth-Token": self.admin_token, **(headers or {})})

    def create(self, path: str, headers: Headers = None, **values: Any) -> Json:
        name = path.rpartition("/")[2][:-1]
        created: Json = self.request("POST", path, {name: values}, headers).body[name]
        return created

    def user(self, *roles: str, project_id: str | None = None, name: str = "") -> User:
        """A new user with these roles, by default in a new project of the same name."""
        name = name or secrets.token_hex(8)
        project_id = project_id or self.create("projects", name=name)["id"]
        user = User(self.create("users", name=name, password=self.password)["id"], name, project_id)
        for role in roles:
            self.grant(user, role, f"projects/{project_id}")
        return user

    def grant(self, user: User, role: str, target: str) -> None:
        self.request("PUT", f"{target}/users/{user.id}/roles/{self._roles[role]}")

    def log_in(self, method: str, proof: Json, scope: Json | None = None) -> str:
        auth = {"identity": {"methods": [method], method: proof}}
        body = {"auth": {**auth, "scope": scope} if scope else auth}
        return str(self._send("POST", "auth/tokens", body).headers["X-Subject-Token"])

    def list_networking_api(self, port: int) -> None:
        self.list_endpoint(self._service_id, "public", f"http://127.0.0.1:{port}")

    def list_endpoint(self, service_id: str, interface: str, url: str) -> Json:
        where = {"interface": interface, "region_id": REGION, "url": url}
        return self.create("endpoints", None, service_id=service_id, **where)

    def _send(self, method: str, path: str, body: Any = None, headers: Headers = None) -> Reply:
        with closing(ApiClient(self.port)) as client:
            reply = client.request(method, f"/v3/{path}", body, headers)
        if reply.status >= 300:
            raise LabError(f"Keystone refused {method} {path}: {reply.status} {reply.body}")
        return reply

    def _answers(self) -> bool:
        try:
            return bool(self._send("GET", ""))
        except ConnectionError:
            return False

    def _configure(self) -> None:
        keys = self.home / "keys"
        keys.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in "01":
            (keys / name).write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
        (self.home / "bootstrapped").unlink(missing_ok=True)
        config: Config = {
            "DEFAULT": {"use_stderr": True},
            "database": {
                "connection": f"sqlite:///{self.home}/keystone.sqlite",
                "sqlite_synchronous": False,
            },
            "cache": {"enabled": True, "backend": "dogpile.cache.memory_pickle"},
            "identity": {"password_hash_rounds": 4},
            "token": {"expiration": _TOKEN_LIFETIME},
            **{
                section: {"key_repository": keys}
                for section in ("fernet_tokens", "fernet_receipts", "credential")
            },
        }
        write_config(self.home / "keystone.conf", config)

    def _populate(self) -> None:
        admin = {"name": "admin", "domain": {"id": "default"}}
        proof = {"user": {**admin, "password": self.password}}
        self.admin_token = self.log_in("password", proof, {"project": admin})
        roles = self.request("GET", "roles").body["roles"]
        self._roles = {role["name"]: role["id"] for role in roles}
        # That of an earlier start may name another port.
        for service in self.request("GET", "services?type=network").body["services"]:
            self.request("DELETE", f"services/{service['id']}")
        self._service_id = self.create("services", name="deuteron", type="network")["id"]
        self.service_user = self.user("service")
