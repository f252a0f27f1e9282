"""What the clients' runs share: Keystone, Deuteron, a public network and a project's member."""

import contextlib
import json
from pathlib import Path

from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import LabError, attempt
from deuteron.lab.server import merged
from harness import northbound
from harness.keystone import REGION, Keystone
from tools.conformance.daemons import PATIENCE, Daemons
from tools.conformance.verdicts import Verdicts, by_name

FILES = Path(__file__).with_name("files")
CLOUD = "deuteron"

_COLLECTIONS = (
    *("networks", "subnets", "subnetpools", "ports", "routers", "floatingips", "trunks"),
    *("security-groups", "address-scopes"),
)


def run_checks(stage_type, checks, out):
    """Returns the exit status."""
    out.mkdir(parents=True, exist_ok=True)
    for log in out.glob("*.log"):
        log.unlink()
    checks = (*checks, deuteron_is_in_sync_and_logged_no_error)
    verdicts = Verdicts(out, [check.__name__ for check in checks])
    print(f"Starting Keystone, Deuteron and {out.name}", flush=True)
    with Keystone() as keystone, Lab() as lab:
        verdicts.run(by_name(checks), stage_type(lab, keystone, out))
    return 0 if verdicts.conclude() else 1


def deuteron_is_in_sync_and_logged_no_error(stage):
    northbound.assert_in_sync(stage.lab)
    errors = [line for line in stage.lab.server.log.read_text().splitlines() if " ERROR " in line]
    assert not errors, errors


class ClientStage(Daemons):
    def __init__(self, lab, keystone, out, *listeners):
        super().__init__(lab, out, *listeners)
        self.lab, self.keystone, self.out = lab, keystone, out
        self.user = keystone.user("member")

    def start_deuteron(self, overrides=None):
        """Afterwards `lab.api` calls as the admin, and `api` as the member."""
        lab, keystone = self.lab, self.keystone
        config = {
            "DEFAULT": {"auth_strategy": "keystone"},
            "keystone_authtoken": keystone.authtoken(),
            "ml2": {"extension_drivers": "port_security,qos"},
        }
        lab.start_server(merged(config, overrides or {}), self.out / "deuteron.log")
        keystone.list_networking_api(lab.server.port)
        lab.api.headers["X-Auth-Token"] = keystone.admin_token
        self.public = lab.create_public_network()
        self.api = self.members_client(lab.server.port)

    def members_client(self, port):
        client = ApiClient(port, {"X-Auth-Token": self.keystone.token(self.user)})
        return self.lab.stack.enter_context(contextlib.closing(client))

    def credentials(self, user):
        return {
            "auth_url": self.keystone.url,
            "user_domain_id": "default",
            "username": user.name,
            "password": self.keystone.password,
            "project_id": user.project_id,
        }

    def write_clouds_file(self):
        """Returns the environment in which a client finds the member's login."""
        cloud = {"auth": self.credentials(self.user), "region_name": REGION}
        (path := self.home / "clouds.yaml").write_text(json.dumps({"clouds": {CLOUD: cloud}}))
        return {"OS_CLIENT_CONFIG_FILE": str(path), "OS_CLOUD": CLOUD}

    def command(self, argv, env=None):
        """Runs a program that must succeed, and keeps its output in `commands.log`."""
        done = attempt(argv, {**self._env, **(env or {})}, PATIENCE)
        line, output = " ".join(map(str, argv)), done.stdout + done.stderr
        with (self.out / "commands.log").open("a") as log:
            log.write(f"$ {line}\n{output}\n")
        if done.returncode:
            raise LabError(f"{line} exited with {done.returncode}:\n{output[-3000:]}")
        return done.stdout

    def named(self, collection, name):
        (found,) = self.api.get(collection, name=name)
        return found

    def resources(self):
        """All that the project has, by collection, apart from its default security group."""
        found = {}
        for collection in _COLLECTIONS:
            items = self.api.get(collection, project_id=self.user.project_id)
            if items := [item for item in items if item.get("name") != "default"]:
                found[collection] = sorted(items, key=lambda item: item["id"])
        return found
