"""One sample cloud behind Keystone and under a URL prefix, and one browser."""

import contextlib
import shutil

import pytest

from deuteron.lab import sample
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.server import free_port
from harness.browser import Browser
from harness.keystone import Keystone

PREFIX = "/networking"


class Cloud:
    def __init__(self, lab, keystone):
        self.lab, self.keystone, self.users = lab, keystone, {}
        lab.add_hosts(sample.HOSTS, gateways=2)
        root = f"http://127.0.0.1:{(port := free_port())}{PREFIX}"
        self.url = f"{root}/console/"
        lab.start_server(
            {
                "DEFAULT": {
                    "auth_strategy": "keystone",
                    "bind_port": port,
                    "network_link_prefix": root,
                    "agent_down_time": 12,
                },
                "oslo_middleware": {"enable_proxy_headers_parsing": True},
                "keystone_authtoken": keystone.authtoken(),
                "deuteron": {"console": True, "count_traffic": True, "traffic_report_interval": 2},
            }
        )
        lab.api.headers["X-Auth-Token"] = keystone.admin_token
        sample.build(lab, self._project)

    def _project(self, name):
        self.users[name] = self.keystone.user("member", name=name)
        return self.users[name].project_id

    def client(self, name=None):
        headers = {"X-Auth-Token": self.keystone.token(self.users[name])} if name else {}
        return contextlib.closing(ApiClient(self.lab.server.port, headers))

    def id_of(self, name, path="ports", project=None):
        owner = {"project_id": self.users[project].project_id} if project else {}
        (found,) = self.lab.api.get(path, name=name, **owner)
        return found["id"]


@pytest.fixture(scope="package")
def cloud(_empty_database):
    with Keystone() as keystone, Lab() as lab:
        shutil.copy(_empty_database, lab.database)
        yield Cloud(lab, keystone)
        assert " ERROR " not in lab.server.log.read_text()


@pytest.fixture(scope="package")
def _browser(cloud):
    with Browser(cloud.url) as browser:
        yield browser


@pytest.fixture
def visit(cloud, _browser):
    """Signs a user in, unless that one already is. No script may fail, or break the policy."""

    def as_user(name):
        if f"{name} in {name}" not in _browser.text(".top"):
            _browser.sign_in(name, cloud.keystone.password)
        _browser.open("search")
        return _browser

    yield as_user
    assert _browser.errors() == []


@pytest.fixture
def admin(visit):
    return visit("admin")
