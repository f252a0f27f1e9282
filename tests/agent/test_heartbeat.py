import asyncio
import time

from deuteron.agent.bindings import CHASSIS_PRIVATE, Bindings
from deuteron.agent.heartbeat import PING, Heartbeat
from deuteron.core.names import METADATA_AGENT_KEYS
from deuteron.core.ovsdb.client import Endpoint
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis


def test_the_agent_is_dead_after_missed_pings_and_alive_at_its_start(lab, project, host):
    def is_alive():
        query = {"host": host.name, "agent_type": "OVN Metadata agent"}
        return any(agent["alive"] for agent in project.get("agents", query))

    wait_for("the agent", is_alive)
    host.agent.kill()
    try:
        for _ in range(3):
            lab.central.nbctl("--wait=hv", "sync")
        wait_for("its death", lambda: not is_alive())
    finally:
        host.agent.start()
    wait_for("its return", is_alive)


async def answer_time(lab, name, all_ready, pings, down_time):
    """When a host's agent has answered the last of so many pings, which come at once."""
    bindings = Bindings(Endpoint([lab.central.sb.remote]))
    south = bindings.client
    heartbeat = Heartbeat(south, down_time)
    heartbeat.sources.append(lambda _row: {METADATA_AGENT_KEYS.last_ping_answered: PING})
    south.on_change.append(lambda _: heartbeat.changed.set())
    tasks = [asyncio.create_task(each.run()) for each in (south, heartbeat)]
    changed = asyncio.Event()
    south.on_change.append(lambda _: changed.set())

    async def answered(number):
        while not (
            (row := south.replica.only_row(CHASSIS_PRIVATE))
            and row["external_ids"].get(METADATA_AGENT_KEYS.last_ping_answered) == str(number)
        ):
            changed.clear()
            await changed.wait()

    await bindings.follow(name, ())
    await answered(0)
    if await all_ready.wait() == 0:
        lab.central.nbctl("set", "NB_Global", ".", f"nb_cfg={pings}")
    await answered(pings)
    for task in tasks:
        task.cancel()
    return time.monotonic()


def spread_of_answers(pings, down_time):
    async def answer_times(lab, names):
        barrier = asyncio.Barrier(len(names))
        async with asyncio.timeout(30):
            return await asyncio.gather(
                *(answer_time(lab, name, barrier, pings, down_time) for name in names)
            )

    with Lab() as lab:
        names = [FakeChassis(lab.ovn, lab.central.sb.remote).name for _ in range(30)]
        times = asyncio.run(answer_times(lab, names))
    return max(times) - min(times)


def test_hosts_answer_a_ping_at_different_times():
    """LP#1892477."""
    # They are drawn from 3 s. All 30 fall within one second once in 10^12 runs.
    assert spread_of_answers(pings=1, down_time=4) > 1


def test_hosts_answer_a_burst_of_pings_without_their_delay():
    # The delays would be drawn from 10 s.
    assert spread_of_answers(pings=2, down_time=75) < 5
