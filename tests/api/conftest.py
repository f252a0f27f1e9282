import contextlib
import shutil

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.server import merged
from tests.support.watch import watched
from tests.support.world import EVERY_FEATURE, World

_SETTINGS = {"quotas": {"quota_network": -1, "quota_subnet": -1}}


@pytest.fixture(scope="module")
def full_lab(request, _empty_database):
    """With every feature, and apart from `lab`: samples include what all projects see."""
    request.node.add_marker(pytest.mark.warns("No gateway chassis", "Refusing to bind"))
    with Lab() as lab, watched(lab, request):
        shutil.copy(_empty_database, lab.database)
        lab.start_server(merged(EVERY_FEATURE, _SETTINGS))
        yield lab


@pytest.fixture
def new_world(full_lab):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(World(full_lab))
