import signal
from types import SimpleNamespace

import pytest

from deuteron.lab.cloud import Lab
from harness import fleet
from harness.chassis import FakeChassis
from harness.project import Project
from harness.watch import watched

AGENT_DOWN_TIME = 2


@pytest.fixture(scope="package")
def _pair():
    with Lab() as lab:
        sides = []
        for start in lab.start_server, lambda config: fleet.add_server(lab, config):
            nb, sb = (fleet.add_relay(lab, db.remote) for db in (lab.central.nb, lab.central.sb))
            config = {
                "DEFAULT": {"agent_down_time": AGENT_DOWN_TIME},
                "ovn": {"ovn_nb_connection": nb.remote, "ovn_sb_connection": sb.remote},
                # Healing would hide a write that should not have happened.
                "deuteron": {"heal_drift": False, "ovn_wait": 0.5},
            }
            sides.append(SimpleNamespace(server=start(config) or lab.server, nb=nb, sb=sb))
        yield lab, sides


@pytest.fixture
def pair(_pair, request):
    """Two servers of one worker, `a` and `b`, each with relays of its own and a client."""
    lab, (a, b) = _pair
    fleet.wait_for_ring(lab, a.server, b.server)
    host = FakeChassis(lab.ovn, lab.central.sb.remote)
    with (
        watched(lab, request),
        Project(lab) as a.api,
        Project(lab, a.api.id, server=b.server) as b.api,
    ):
        yield SimpleNamespace(lab=lab, a=a, b=b, host=host, network=a.api.network("10.0.0.0/24"))
        for side in a, b:
            side.nb.mend()
            side.sb.mend()
            side.server.signal(signal.SIGCONT)
            if side.server.process.poll() is not None:
                side.server.start()
