import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from deuteron.core.ovsdb.client import Endpoint
from deuteron.lab.processes import wait_for
from harness import fleet
from harness import northbound as nb
from harness.clients import Running
from harness.project import Project

OLD, NEW = "43200", "600"
_MOST_ROUNDS = 5000


@pytest.mark.thorough
def test_a_rolling_restart_with_a_changed_option_fails_no_request_and_flaps_no_row(own_lab):
    lab, done, rounds = own_lab, threading.Event(), []
    lab.start_server()
    servers = [lab.server, fleet.add_server(lab)]
    # What a balancer does: it sends nothing new to a server that is to be stopped.
    in_service, routing = list(servers), threading.Lock()

    def keep_working(subnets):
        for number in itertools.takewhile(lambda _: not done.is_set(), range(_MOST_ROUNDS)):
            with routing, Project(lab, server=in_service[number % len(in_service)]) as api:
                subnet = subnets[number % len(subnets)]
                api.update(f"subnets/{subnet['id']}", name=str(number))
                port = api.port({"id": subnet["network_id"]}, project_id=subnet["project_id"])
                api.delete(f"ports/{port['id']}")
            rounds.append(done.wait(0.001))

    def wait_for_work():
        count = len(rounds)
        wait_for("more requests", lambda: len(rounds) > count + 6 or load.done())

    with Project(lab) as project:
        subnets = [project.subnet(project.network(), "10.0.0.0/24") for _ in range(5)]
    nb.assert_in_sync(lab)
    columns = {"DHCP_Options": ("options",)}
    with (
        Running(Endpoint([lab.central.nb.remote]), columns) as witness,
        ThreadPoolExecutor() as pool,
    ):
        witness.wait_until_connected()
        load = pool.submit(keep_working, subnets)
        try:
            for server in servers:
                wait_for_work()
                with routing:
                    in_service.remove(server)
                fleet.restart(server, {"ovn": {"dhcp_default_lease_time": NEW}})
                in_service.append(server)
            wait_for_work()
        finally:
            done.set()
        load.result()
        nb.assert_in_sync(lab)
        witness.transact()
    steps = [
        (change.after["_uuid"], *(row["options"]["lease_time"] for row in change.rows))
        for change in witness.changes
        if change.before["options"] != change.after["options"]
    ]
    assert sorted(steps) == sorted((subnet["id"], OLD, NEW) for subnet in subnets)
    assert len(rounds) > 18
