"""A running cloud on stock Neutron: Keystone, MariaDB, four hosts, every feature and two guests."""

import contextlib
import json
import shutil

from deuteron.features.ports.nova_events import PLUGGED
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.compute import Compute
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged
from harness import full_cloud
from harness.keystone import REGION, Keystone
from harness.sql_servers import MariaDb
from tools.neutron import PATIENCE, Neutron


class Stage:
    def __init__(self, stack, out, overrides, say):
        self.keystone = keystone = stack.enter_context(Keystone())
        self.sql = stack.enter_context(MariaDb())
        self.lab = lab = stack.enter_context(Lab())
        lab.add_hosts(2, gateways=2)
        own = {
            "DEFAULT": {"auth_strategy": "keystone", "agent_down_time": 20},
            "database": {"connection": self.sql.new_database()},
            "keystone_authtoken": {**keystone.authtoken(), "interface": "public"},
        }
        self.config = merged(lab.config(), full_cloud.CONFIG, own, overrides)
        say("Starting Neutron")
        self.neutron = Neutron(lab, self.config, out)
        self.agents = [self.neutron.replace_agent(host) for host in lab.hosts]
        for host, agent in zip(lab.hosts, self.agents, strict=True):
            lab.stack.callback(shutil.copy, agent.log, out / f"agent-{host.name}.log")
        self.neutron.start()
        keystone.list_networking_api(self.neutron.port)
        self._user = keystone.user("admin", "service")
        self._token = token = keystone.token(self._user)
        self.api = stack.enter_context(
            contextlib.closing(ApiClient(self.neutron.port, {"X-Auth-Token": token}))
        )
        self.compute = Compute(self.api, lab.nova, lab.central)
        lab.stack.callback(self.compute.close)
        wait_for("Neutron's metadata agents", lambda: self.living_agents() == 2, PATIENCE)

    def build(self):
        for token in (self._token, self.keystone.admin_token):
            self.api.request("GET", "security-groups", None, {"X-Auth-Token": token})
        self.cloud = full_cloud.FullCloud(self.api, [host.name for host in self.lab.hosts])
        self.web = self.boot(self.cloud.web, 0)
        self.database = self.boot(self.cloud.database, 1)
        self.bystander = self.boot(self.cloud.parent, 1)

    def boot(self, port, host):
        """Up to its lease and its metadata."""
        host, compute = self.lab.hosts[host], self.compute
        guest = compute.plug(compute.bind(port, host.name), host)
        wait_for("the port", lambda: PLUGGED in self.lab.nova.heard(port["id"]), PATIENCE)
        assert self.api.get(f"ports/{port['id']}")["status"] == "ACTIVE"
        guest.power_on()
        self.lab.central.nbctl("--wait=hv", "sync")
        wait_for("the guest's metadata", lambda: guest.lease() and has_metadata(guest), 120)
        self.compute.first_breath(guest)
        guest.ip = next(e["ip_address"] for e in port["fixed_ips"] if "." in e["ip_address"])
        return guest

    def living_agents(self):
        agents = self.api.get("agents", binary="neutron-ovn-metadata-agent")
        return sum(agent["alive"] for agent in agents)

    def credentials(self):
        """As an `openrc` file sets them."""
        return {
            "OS_AUTH_URL": self.keystone.url,
            **dict.fromkeys(("OS_USERNAME", "OS_PROJECT_NAME"), "admin"),
            **dict.fromkeys(("OS_USER_DOMAIN_ID", "OS_PROJECT_DOMAIN_ID"), "default"),
            "OS_PASSWORD": self.keystone.password,
        }

    def clouds_file(self):
        user, path = self._user, self.lab.home / "clouds.yaml"
        auth = {"user_id": user.id, "project_id": user.project_id}
        auth |= {"auth_url": self.keystone.url, "password": self.keystone.password}
        path.write_text(json.dumps({"clouds": {"lab": {"auth": auth, "region_name": REGION}}}))
        return {"OS_CLIENT_CONFIG_FILE": str(path)}


def has_metadata(guest):
    return guest.fetch_metadata("/openstack/latest/meta_data.json").returncode == 0
