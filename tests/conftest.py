import contextlib
import ipaddress
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from deuteron.core.db import schema
from deuteron.core.db.engines import create_engine
from deuteron.lab.cloud import Lab
from deuteron.lab.compute import Compute
from deuteron.lab.namespaces import LabSocket
from deuteron.lab.server import merged
from harness.debian import REPOSITORY
from harness.project import Project
from harness.watch import watched
from harness.wheel import UV
from harness.world import EVERY_FEATURE, World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# Markers of tests that need more than Debian and PyPI have, and so have commands of their own.
_APART = ("mysql", "release")

ROOMY = {
    "DEFAULT": {"api_workers": 2},
    "quotas": {"quota_security_group": 100, "quota_security_group_rule": 1000},
}


def _stay_on_loopback(event, args):
    """Only a socket from a lab namespace may go elsewhere."""
    if event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
        is_local = host == "localhost" or ipaddress.ip_address(host).is_loopback
        if not (is_local or isinstance(args[0], LabSocket)):
            raise RuntimeError(f"a test tried to connect to {host}")


sys.addaudithook(_stay_on_loopback)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="with the tests marked `thorough`")
    parser.addoption("--mysql", action="store_true", help="only the tests that need MySQL")
    parser.addoption("--release", action="store_true", help="only those that run the last release")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    asked = {name for name in _APART if config.getoption(name)}

    def is_wanted(item):
        needs = {name for name in _APART if item.get_closest_marker(name)}
        is_slow = item.get_closest_marker("thorough")
        return needs == asked and (asked or config.getoption("--all") or not is_slow)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    # Tests that share a costly server run in one process.
    for item in items:
        sql = getattr(item, "callspec", None) and item.callspec.params.get("sql")
        folder = item.path.parent.name
        group = sql or (
            folder
            if folder in ("identity", "packets", "agent", "vpn", "console")
            else item.path.stem
        )
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def _shared_lab():
    with Lab() as lab:
        lab.start_server(ROOMY)
        yield lab


@pytest.fixture
def lab(_shared_lab, request):
    """Two workers on a real OVN, without hosts. Shared, so each test keeps to its project."""
    with watched(_shared_lab, request):
        yield _shared_lab


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("schema") / "deuteron.db"
    engine = create_engine(f"sqlite:///{path}", writes=True)
    schema.upgrade(engine)
    engine.dispose()
    return path


@pytest.fixture
def own_lab(request, _empty_database):
    """An OVN for this test alone, which starts the server itself."""
    with Lab() as lab, watched(lab, request):
        shutil.copy(_empty_database, lab.database)
        yield lab


@pytest.fixture
def project(lab):
    with Project(lab) as project:
        yield project


@pytest.fixture
def compute(lab, project):
    """Boots the project's guests, in a folder whose `lab` has hosts."""
    compute = Compute(project, lab.nova, lab.central)
    yield compute
    for port_id in list(compute.guests):
        compute.destroy(port_id)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The command of an install as an operator's is: with two extras, and no development group."""
    home = tmp_path_factory.mktemp("installed")
    options = ["--quiet", "--frozen", "--offline", "--no-dev", "--extra=mysql", "--extra=rpc"]
    # Run as it is from the sources, since a wheel would be built anew for each change.
    argv = [UV, "sync", *options, f"--project={REPOSITORY}", f"--python={sys.executable}"]
    subprocess.run(argv, env={**os.environ, "UV_PROJECT_ENVIRONMENT": str(home)}, check=True)
    return [home / "bin/deuteron"]


_UNLIMITED = {"quotas": {"quota_network": -1, "quota_subnet": -1}}


@pytest.fixture(scope="module")
def full_lab(request, _empty_database):
    """With every feature, and apart from `lab`: samples include what all projects see."""
    request.node.add_marker(pytest.mark.warns("No gateway chassis", "Refusing to bind"))
    with Lab() as lab, watched(lab, request):
        shutil.copy(_empty_database, lab.database)
        lab.start_server(merged(EVERY_FEATURE, _UNLIMITED))
        yield lab


@pytest.fixture
def new_world(full_lab):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(World(full_lab))
