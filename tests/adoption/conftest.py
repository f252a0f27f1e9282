"""A Deuteron stands in for Neutron: the API and the rows are the same. Its own keys are removed."""

import os
import shutil
import uuid

import pytest

from deuteron.core.ovn.endpoints import NORTHBOUND
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Server, free_port, merged, write_config
from harness import full_cloud, northbound
from harness.chassis import FakeChassis
from harness.command import deuteron, deuteron_json
from harness.full_cloud import FullCloud
from harness.switch import cabled

_PLUGINS = full_cloud.CONFIG["DEFAULT"]["service_plugins"]
CONFIG = merged(
    full_cloud.CONFIG,
    {
        "DEFAULT": {"service_plugins": f"{_PLUGINS},ovn-vpnaas,bgp"},
        "ml2": {"mechanism_drivers": "ovn,genericswitch"},
        "genericswitch:tor": {"device_type": "netmiko_fake"},
    },
)
_OUR_KEYS = ["set", ["deuteron:generation", "deuteron:database"]]


class Site:
    """The old server goes on answering, but has lost its OVN."""

    def __init__(self, lab, empty_database):
        self.lab, self._empty_database = lab, empty_database
        shutil.copy(empty_database, lab.database)
        lab.start_server(CONFIG)
        lab.api.headers["X-Roles"] = "admin,service,member,reader"
        self.hosts = [self._chassis(f"host-{n}") for n in (1, 2)]
        gateways = [self._chassis(f"gateway-{n}", gateway=True) for n in (1, 2, 3)]
        wait_for("the hosts", lambda: len(lab.api.get("agents")) == len(self.hosts + gateways))
        self.cloud = FullCloud(lab.api, [host.host for host in self.hosts])
        for port in (self.cloud.web, self.cloud.parent):
            self.hosts[0].claim(lab.compute.bind(port, self.hosts[0].host)["id"])
            wait_for("ACTIVE", lambda p=port: lab.api.get(f"ports/{p['id']}")["status"] == "ACTIVE")
        self.machine = self.cloud.port(self.cloud.public, cabled("eth1"))
        wait_for(
            "the switch", lambda: lab.api.get(f"ports/{self.machine['id']}")["status"] == "ACTIVE"
        )
        # This gives the caller's project its default group.
        lab.api.get("security-groups")
        northbound.assert_in_sync(lab)
        self.config = lab.server.config
        lab.server.kill()
        nowhere = {"ovn": {"ovn_nb_connection": f"unix:{lab.home}/nowhere"}}
        lab.start_server(merged(CONFIG, nowhere))
        self.old, self.url = lab.api, f"http://127.0.0.1:{lab.server.port}"
        self._as_marked = northbound.backup(lab)
        self.edit_rows(
            *(
                {
                    "op": "mutate",
                    "table": table,
                    "mutations": [["external_ids", "delete", _OUR_KEYS]],
                }
                for table in (*northbound.TABLES, "NB_Global")
            )
        )
        self._backup = northbound.backup(lab)

    def _chassis(self, name, **options):
        lab = self.lab
        return FakeChassis(lab.ovn, lab.central.sb.remote, name, [PHYSNET], name=name, **options)

    def edit_rows(self, *operations):
        operations = ({"where": [], **operation} for operation in operations)
        northbound.transact(self.lab.ovn, self.lab.central.nb.remote, NORTHBOUND, *operations)

    def reset(self, *, with_our_keys=False):
        """Every row gets a new UUID, as Neutron's have."""
        northbound.restore(self.lab, self._as_marked if with_our_keys else self._backup)
        self.home = self.lab.home / uuid.uuid4().hex[:8]
        self.home.mkdir()
        self.database, self.file = self.home / "new.db", self.home / "new.conf"
        self.log, self.new = self.home / "new.log", None
        shutil.copy(self._empty_database, self.database)
        self.configure({})

    def configure(self, overrides):
        own = {
            "DEFAULT": {"bind_port": free_port()},
            "database": {"connection": f"sqlite:///{self.database}"},
        }
        self._new_config = merged(self.config, own, overrides)
        write_config(self.file, self._new_config)

    def run(self, *args, env=None):
        return deuteron(self.lab, *args, file=self.file, env=env)

    def json(self, *args):
        return deuteron_json(self.lab, *args, file=self.file)

    def adopt(self, *args, url=None):
        return self.json("adopt", f"--endpoint={url or self.url}", *args)

    def serve(self):
        """Returns once the server has compared all of NB."""
        self.new = Server(self._new_config, self.file, self.log, upgrade=False)
        wait_for("the first sync", lambda: "key(s) differ" in self.log.read_text())
        self.api = ApiClient(self.new.port, self.old.headers)
        return self.api

    def stop(self):
        if self.new:
            self.api.close()
            self.new.kill()

    def warnings(self):
        return [line for line in self.log.read_text().splitlines() if " INFO " not in line]


@pytest.fixture(scope="package")
def _site(_empty_database):
    with Lab() as lab:
        yield Site(lab, _empty_database)


@pytest.fixture(autouse=True)
def _no_credentials(monkeypatch):
    """Those of whoever runs the tests are for some real cloud."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def site(_site):
    _site.reset()
    yield _site
    _site.stop()
