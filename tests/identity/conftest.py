import pytest

from deuteron.lab.cloud import Lab
from harness.keystone import Keystone
from harness.watch import watched


@pytest.fixture(scope="package")
def keystone():
    with Keystone() as keystone:
        yield keystone


@pytest.fixture(scope="package")
def _guarded_lab(keystone):
    with Lab() as lab:
        # An empty value asks for the default.
        config = {"DEFAULT": {"auth_strategy": ""}, "keystone_authtoken": keystone.authtoken()}
        lab.start_server(config)
        keystone.list_networking_api(lab.server.port)
        yield lab


@pytest.fixture
def lab(_guarded_lab, request):
    """A server with the default `auth_strategy`."""
    with watched(_guarded_lab, request):
        yield _guarded_lab
